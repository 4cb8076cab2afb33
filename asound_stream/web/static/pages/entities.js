import { find, get } from "../api.js";
import { timeline } from "../charts/timeline.js";
import { card, columns, entityLink, heading, link, name, pairTable, soft, table, time } from "../elements.js";
import { count, plural } from "../format.js";

const MOST_FOUND = 50;

export async function search({ text = "" }) {
  const found = await get("entities", { search: text, top: MOST_FOUND });
  return [
    heading(text ? ["Entities named like ", name(text)] : "The busiest entities"),
    card(null,
      table(found, { Entity: (each) => entityLink(each.entity), "#Stints": (each) => count(each.degree) },
        { empty: "No entity's name holds that text." }),
      found.length === MOST_FOUND && soft(`These are the busiest ${MOST_FOUND}.`)),
  ];
}

export async function entity(parameters, { status }) {
  const of = parameters.name;
  const [entity, pairs, ring] = await Promise.all([
    get("entity", { name: of }),
    get("pairs", { of }),
    status.alerting && find("ring", { of, limit: 1 }),
  ]);
  const hasStints = status.input !== "features";
  return [
    heading(name(of), ring && link("ring", { of }, `In a ring of ${count(ring.entities.length)}`)),
    soft(plural(entity.degree, hasStints ? "stint" : "feature")),
    hasStints && card("Timeline", timeline([entity], [], status)),
    columns(
      card("Most alike", pairTable(pairs, status, { empty: "Nobody shares enough with it." })),
      hasStints ? card("Latest stints", stints(entity.stints.toReversed(), status)) : card("Features", features(entity)),
    ),
  ];
}

const stints = (latest, { input }) =>
  table(latest, {
    Affiliation: (stint) => name(stint.affiliation),
    "From (UTC)": (stint) => (stint.start ? time(stint.start) : `event ${count(stint.first_sequence)}`),
    ...(input === "dated stints" && { To: (stint) => (stint.end ? time(stint.end) : "open") }),
    "#Crowd": (stint) => count(stint.crowd),
  }, { first: 20 });

const features = ({ stints }) =>
  table(stints, { Feature: (each) => name(each.affiliation), "#Value": (each) => String(each.value) });
