import { svg } from "../elements.js";
import { count, moment, visible } from "../format.js";

const [WIDTH, MARGIN, LANE, LABEL, HEIGHT, TICKS] = [1150, 6, 56, 18, 24, 6];

/** A lane of stints for each entity. `matches` lists the first events of stints that two lanes share. */
export function timeline(entities, matches, { input }) {
  const all = entities.flatMap((entity) => entity.stints);
  const isDated = input === "dated stints";
  const isTimed = all.every((stint) => stint.start);
  const start = (stint) => (isTimed ? Date.parse(stint.start) : stint.first_sequence);
  const knownEnd = (stint) => (isTimed ? Date.parse(stint.end ?? stint.start) : stint.first_sequence);
  const first = Math.min(...all.map(start));
  const known = Math.max(...all.map(knownEnd));
  const isOpen = (stint) => isDated && !stint.end;
  const last = all.some(isOpen) ? known + (known - first) / 20 : known;
  const x = (at) => MARGIN + ((WIDTH - 2 * MARGIN) * (at - first)) / (last - first || 1);
  const top = (lane) => lane * LANE + (entities.length > 1 && lane ? 4 : LABEL);
  const bottom = entities.length * LANE - 4;

  const lanes = entities.map((entity, lane) => {
    const shared = new Set(matches.map((match) => match[lane]));
    const isShared = (stint) => shared.has(stint.first_sequence);
    const levels = isDated ? stack(entity.stints, start, (stint) => (isOpen(stint) ? last : knownEnd(stint))) : [];
    const height = HEIGHT / (Math.max(0, ...levels) + 1);
    const marks = entity.stints.map((stint, i) => [stint, levels[i] ?? 0]);
    marks.sort(([one], [other]) => isShared(one) - isShared(other)); // shared ones are drawn on top
    const cut = entity.degree > entity.stints.length ? ` (the latest ${count(entity.stints.length)} stints)` : "";
    return [
      svg("text", { x: MARGIN, y: top(lane) + (lane ? HEIGHT + 14 : -6) }, visible(entity.entity), cut),
      marks.map(([stint, level]) =>
        svg("rect", {
          class: isShared(stint) ? "stint shared" : "stint",
          x: x(start(stint)) - 1,
          y: top(lane) + level * height,
          width: Math.max(x(isOpen(stint) ? last : knownEnd(stint)) - x(start(stint)) - 1, 2),
          height: height - 1,
        }, svg("title", {}, `${visible(stint.affiliation)} ${moment(stint.start)}`))),
    ];
  });

  const starts = entities.map(({ stints }) => new Map(stints.map((stint) => [stint.first_sequence, start(stint)])));
  const joins = matches
    .map((match) => match.map((event, lane) => starts[lane].get(event)))
    .filter((ends) => !ends.includes(undefined))
    .map(([a, b]) => svg("line", { class: "match", x1: x(a), y1: top(0) + HEIGHT - 1, x2: x(b), y2: top(1) }));

  const label = (at) =>
    isTimed
      ? moment(new Date(at).toISOString()).slice(0, last - first > 864e5 * TICKS ? 10 : 19)
      : `event ${count(Math.round(at))}`;
  const axis = Array.from({ length: last > first ? TICKS + 1 : 1 }, (_, i) => {
    const at = first + ((last - first) * i) / TICKS;
    const anchor = i === 0 ? "start" : i === TICKS ? "end" : "middle";
    return [
      svg("line", { class: "rule", x1: x(at), x2: x(at), y1: LABEL - 2, y2: bottom }),
      svg("text", { x: x(at), y: bottom + 14, "text-anchor": anchor }, label(at)),
    ];
  });
  return svg("svg", { viewBox: `0 0 ${WIDTH} ${bottom + 18}`, role: "img", "aria-label": "Timeline" }, axis, joins, lanes);
}

/** A level for each stint, so that those which overlap do not hide one another. */
function stack(stints, start, end) {
  const ends = [];
  return stints.map((stint) => {
    const free = ends.findIndex((ended) => ended <= start(stint));
    const level = free < 0 ? ends.length : free;
    ends[level] = end(stint);
    return level;
  });
}
