import { get } from "../api.js";
import { badge, card, heading, html, link, name, names, nodes, pairLink, row, soft, table, tiles, time } from "../elements.js";
import { chance, count, plural } from "../format.js";
import { counts } from "./health.js";

let isPaused = false;

export async function feed({ before }, context) {
  if (!context.status.alerting) {
    return [heading("Alerts"), card(null, soft(
      "These settings rank pairs and raise no alerts. See ", link("pairs", {}, "the most alike pairs"), "."))];
  }
  const page = html("div", { class: "feed" });
  let { status } = context;
  const onchange = ({ target }) => (isPaused = target.checked);
  const pause = html("label", { class: "soft" }, html("input", { type: "checkbox", checked: isPaused, onchange }), " Pause");
  let summary = tiles(...counts(status));
  page.append(...nodes(await storiesBefore(before)));

  context.onStatus = async (latest) => {
    summary.replaceWith((summary = tiles(...counts(latest))));
    if (before || isPaused || latest.health.counts.alerts === status.health.counts.alerts) return;
    page.replaceChildren(...nodes(await storiesBefore()));
    status = latest;
  };
  return [heading("Alerts", before ? link("feed", {}, "Newest") : pause), summary, page];
}

async function storiesBefore(before) {
  const { stories, cursor } = await get("feed", { before });
  if (!stories.length) return card(null, soft("No alerts so far. See ", link("pairs", {}, "the closest pairs"), "."));
  return [stories.map(story), cursor && link("feed", { before: cursor }, "Older alerts")];
}

function story({ ring, alerts }) {
  const title = ring
    ? [html("h2", {}, link("ring", { of: ring.entities[0] }, `Ring of ${count(ring.entities.length)}`)),
       soft(plural(ring.pairs, "firing pair")), names(ring.entities, 6)]
    : html("h2", {}, "No longer in one ring");
  return html("section", { class: "card story" }, row(title), table(alerts, {
    State: (alert) => badge(alert.state),
    Pair: pairLink,
    "Strongest evidence": ({ evidence }) => evidence.slice(0, 2).map((item, i) => [i > 0 && ", ", name(item.affiliation)]),
    "#Shared": (alert) => count(alert.shared),
    "#Posterior": (alert) => chance(alert.posterior),
    "#Raised": (alert) => (alert.time ? time(alert.time) : `event ${count(alert.sequence)}`),
  }, { first: 3 }));
}
