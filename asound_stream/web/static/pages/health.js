import { badge, card, columns, heading, html, name, row, soft, table, tiles } from "../elements.js";
import { count, moment } from "../format.js";

const MEANINGS = {
  applied: "events that changed something",
  repeated: "events that were already known",
  rejected: "events that could not be used",
  ignored: "applied events that were on an ignore list",
  lost: "messages that expired unread",
  stints: "held now",
  alerts: "ever raised, firing or resolved",
  unrelayed: "alerts not yet on the topic",
  journal_offset: "of the shard that is furthest behind",
  shards: "that divide the pairs",
};

export function counts({ health: { counts }, time }) {
  return [
    ["Firing pairs", count(counts.firing)],
    ["Entities", count(counts.entities)],
    ["Events", count(counts.sequence)],
    time && ["Latest event (UTC)", moment(time).slice(0, 16)],
  ];
}

export function health(_, context) {
  const { health, settings, checkpointed, due } = context.status;
  context.onStatus = (latest) => JSON.stringify(latest) !== JSON.stringify(context.status) && context.refresh();
  const chosen = Object.entries(settings).filter(([, value]) => value && value.length !== 0);
  return [
    heading("Health", html("a", { href: "api/openapi.json" }, "OpenAPI document")),
    row(badge(health.state), name(health.source)),
    health.problem && html("p", { class: "problem" }, `${health.problem}. These figures are from before that.`),
    tiles(...counts(context.status)),
    columns(
      card("Counts",
        table(Object.keys(MEANINGS).filter((key) => key in health.counts), {
          Count: (key) => key.replace("_", " "),
          "#Value": (key) => count(health.counts[key]),
          Meaning: (key) => soft(MEANINGS[key]),
        }),
        soft(`The last checkpoint was at event ${count(checkpointed)}, and the next is due by ${count(due)}.`)),
      card("Settings", table(chosen, { Setting: ([key]) => key, Value: ([, value]) => name([value].flat().join(", ")) })),
    ),
  ];
}
