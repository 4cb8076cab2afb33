import { call, find, get } from "../api.js";
import { timeline } from "../charts/timeline.js";
import { waterfall } from "../charts/waterfall.js";
import { action, badge, card, entityLink, heading, html, link, name, pairTable, row, soft, table, tiles, time } from "../elements.js";
import { chance, count, figure, plural, sentence, span } from "../format.js";

const STRONGEST = 6; // shared stints with a bar of their own

export async function pairs(_, { status }) {
  const found = await get("pairs", { top: 100 });
  return [heading("The most alike pairs"), card(null, pairTable(found, status, { empty: "No two entities share enough." }))];
}

export async function pair({ a, b }, { status, refresh }) {
  const explanation = await get("pair", { a, b });
  ({ a, b } = explanation);
  const isLive = status.health.state === "live";
  const [entities, mark] = await Promise.all([
    Promise.all([a, b].map((name) => get("entity", { name, latest: 5000 }))),
    isLive && find("mark", { a, b }),
  ]);
  const shared = explanation.parts.filter((part) => part.part === "shared");
  const hasStints = status.input !== "features";
  const matches = shared.map((part) => [part.events_a.first_sequence, part.events_b.first_sequence]);
  return [
    heading([entityLink(a), " and ", entityLink(b)], explanation.firing && link("ring", { of: a }, "Their ring")),
    row(explanation.firing && badge("firing"), mark && badge(mark.verdict), sentence(explanation.verdict)),
    summary(explanation, entities, shared, hasStints),
    hasStints && card(["Timelines ", html("small", {}, "shared stints are red")], timeline(entities, matches, status)),
    card("Evidence", evidence(explanation, shared)),
    isLive && card("Your verdict", marking({ a, b }, mark, refresh)),
    hasStints && card("All that they share", sharedTable(explanation, shared)),
  ];
}

const lag = ({ events_a, events_b }) => Date.parse(events_b.first_time) - Date.parse(events_a.first_time);

function summary(explanation, entities, shared, hasStints) {
  const { posterior, comparisons, closeness } = explanation;
  const lags = shared.map((part) => Math.abs(lag(part))).filter(Number.isFinite).sort((one, other) => one - other);
  const byChance = Math.max(...comparisons.map((each) => each.share_as_close));
  const usual = comparisons.map((each) => each.usual_closeness.toFixed(2)).join(" and ");
  const degrees = entities.map((entity) => count(entity.degree)).join(" and ");
  return tiles(
    posterior == null
      ? ["Score", figure(explanation.score), `by ${explanation.scorer}`]
      : ["Posterior of a tie", chance(posterior), `log odds ${figure(explanation.log_odds)}`],
    ["Shared", count(explanation.shared), `of their ${degrees} ${hasStints ? "stints" : "features"}`],
    hasStints && lags.length > 0 && ["Usual gap", span(lags[lags.length >> 1]), "between their arrivals"],
    closeness != null && ["Closeness", closeness.toFixed(2), `usual best matches: ${usual}`],
    closeness != null && ["By chance", rarity(byChance), "would have a match this close"],
  );
}

function rarity(share) {
  if (share >= 0.05) return `${Math.round(100 * share)}%`;
  return share > 1e-4 ? `1 in ${count(Number((1 / share).toPrecision(2)))}` : "<1 in 10,000";
}

function evidence({ parts, score, scorer }, shared) {
  const lesser = shared.length > STRONGEST + 1 ? shared.slice(STRONGEST) : [];
  const folded = new Set(lesser);
  const rest = {
    label: plural(lesser.length, "other shared item"),
    adds: lesser.reduce((sum, part) => sum + part.adds, 0),
    why: "each adds no more than those above",
  };
  const steps = parts.flatMap((part) => {
    if (folded.has(part)) return part === lesser[0] ? rest : [];
    return { ...part, label: part.affiliation == null ? html("em", {}, part.part) : name(part.affiliation) };
  });
  return waterfall(steps, { label: "Score", adds: score, why: `by ${scorer}` });
}

function sharedTable({ a, b }, shared) {
  const inOrder = shared.toSorted((one, other) => one.events_a.first_sequence - other.events_a.first_sequence);
  const follower = (part) => {
    if (Number.isNaN(lag(part))) return "";
    return lag(part) ? [name(lag(part) > 0 ? b : a), `, ${span(Math.abs(lag(part)))} later`] : "at the same moment";
  };
  return table(inOrder, {
    Affiliation: (part) => name(part.affiliation),
    ...(shared.some((part) => part.events_a.first_time) && {
      "First there (UTC)": (part) => time((lag(part) < 0 ? part.events_b : part.events_a).first_time),
      Then: follower,
    }),
    "#Crowd": (part) => count(part.crowd),
    "#Adds": (part) => figure(part.adds),
    "#Events": (part) => `#${part.events_a.first_sequence}, #${part.events_b.first_sequence}`,
  }, { empty: "Nothing.", first: 20 });
}

function marking(pair, mark, refresh) {
  const note = html("input", { class: "grow", placeholder: "Note", "aria-label": "Note", value: mark?.note });
  const markAs = (verdict) => () => call("PUT", "mark", pair, { verdict, note: note.value }).then(refresh);
  return [
    row(note, action("Mark as known", markAs("known")), action("Confirm", markAs("confirmed")),
      mark && action("Clear", () => call("DELETE", "mark", pair).then(refresh))),
    soft("A known pair stops notifying, and its alerts stay in the record."),
  ];
}
