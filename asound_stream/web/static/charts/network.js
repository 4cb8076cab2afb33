import { route, svg } from "../elements.js";
import { count, visible } from "../format.js";

const [WIDTH, HEIGHT, MARGIN, ROUNDS, LABELS, LONGEST_LABEL] = [640, 520, 56, 250, 30, 20];

/** Entities joined by their pairs. A wider line shares more. */
export function network(pairs) {
  const members = new Map();
  const member = (name) => {
    if (!members.has(name)) members.set(name, { name, ties: 0 });
    members.get(name).ties += 1;
    return members.get(name);
  };
  const ties = pairs.map((pair) => ({ pair, ends: [member(pair.a), member(pair.b)] }));
  const points = [...members.values()].sort((one, other) => other.ties - one.ties);
  settle(points, ties);
  fit(points);

  const most = Math.max(...pairs.map((pair) => pair.shared), 1);
  const widest = pairs.length > 100 ? 1.5 : 4;
  const lines = ties.map(({ pair: { a, b, shared }, ends: [from, to] }) => {
    const place = { x1: from.x, y1: from.y, x2: to.x, y2: to.y };
    return svg("a", { href: route("pair", { a, b }), tabindex: -1 },
      svg("title", {}, `${visible(a)} and ${visible(b)}: ${count(shared)} shared`),
      svg("line", { class: "reach", ...place }),
      svg("line", { class: "tie", "stroke-width": 0.5 + (widest * shared) / most, ...place }));
  });
  const radius = points.length > LABELS ? 5 : 9;
  const dots = points.map(({ name, x, y }) =>
    svg("a", { href: route("entity", { name }) },
      svg("title", {}, visible(name)),
      svg("circle", { class: "member", cx: x, cy: y, r: radius })));
  const labels = points.length <= LABELS &&
    points.map(({ name, x, y }) => svg("text", { class: "label", x, y: y - radius - 5 }, shortened(name)));
  return svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "aria-label": "The ring" }, lines, dots, labels);
}

function shortened(name) {
  const letters = [...visible(name)];
  return letters.slice(0, LONGEST_LABEL).join("") + (letters.length > LONGEST_LABEL ? "…" : "");
}

/** Fruchterman and Reingold's forces. The start is a spiral, so one ring is always drawn the same way. */
function settle(points, ties) {
  points.forEach((point, i) => {
    point.x = Math.sqrt(i + 0.5) * Math.cos(2.4 * i);
    point.y = Math.sqrt(i + 0.5) * Math.sin(2.4 * i);
  });
  for (let round = 0; round < ROUNDS; round++) {
    for (const point of points) {
      [point.dx, point.dy] = [-0.3 * point.x, -0.3 * point.y];
      for (const other of points) {
        const [dx, dy] = [point.x - other.x, point.y - other.y];
        point.dx += dx / (dx * dx + dy * dy + 1e-6);
        point.dy += dy / (dx * dx + dy * dy + 1e-6);
      }
    }
    for (const { ends: [from, to] } of ties) {
      const [dx, dy] = [to.x - from.x, to.y - from.y];
      const pull = Math.hypot(dx, dy) / Math.min(from.ties, to.ties); // or a clique would shrink to a dot
      [from.dx, from.dy, to.dx, to.dy] = [from.dx + dx * pull, from.dy + dy * pull, to.dx - dx * pull, to.dy - dy * pull];
    }
    const heat = (Math.sqrt(points.length) / 3) * (1 - round / ROUNDS) ** 2;
    for (const point of points) {
      const step = Math.min(1, heat / Math.hypot(point.dx, point.dy));
      [point.x, point.y] = [point.x + point.dx * step, point.y + point.dy * step];
    }
  }
}

function fit(points) {
  const largestStep = 160; // so that a small ring is not stretched to the corners
  for (const [axis, size] of [["x", WIDTH], ["y", HEIGHT]]) {
    const places = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...places), Math.max(...places)];
    const scale = Math.min((size - 2 * MARGIN) / (high - low), largestStep);
    for (const point of points) point[axis] = size / 2 + (point[axis] - (low + high) / 2) * scale;
  }
}
