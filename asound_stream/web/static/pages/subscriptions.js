import { call, get } from "../api.js";
import { action, badge, card, field, form, heading, html, name, nodes, pairLink, row, soft, table, time } from "../elements.js";
import { chance, count, moment, plural } from "../format.js";

const KINDS = ["firing", "grown", "resolved"];

export async function subscriptions(_, context) {
  const marks = await get("marks");
  const [list, log, notice] = [card(null), card(null), html("div", { role: "status" })];
  const tell = (...words) => notice.replaceChildren(card(null, html("p", {}, words)));
  let shown;

  // In place, so that a half-filled form and a secret on show both stay.
  async function update() {
    const [all, deliveries] = await Promise.all([get("subscriptions"), get("deliveries")]);
    if (shown === (shown = JSON.stringify([all, deliveries]))) return;
    list.replaceChildren(...nodes(subscriptionTable(all, update, tell)));
    log.replaceChildren(...nodes([html("h2", {}, "Deliveries"), deliveryTable(deliveries, all, update)]));
  }
  await update();
  context.onStatus = update;
  return [
    heading("Subscriptions"), list, notice, card("Subscribe", subscribing(update, tell)), log,
    card("Marked pairs", table(marks, {
      Pair: pairLink,
      Verdict: (mark) => badge(mark.verdict),
      Note: (mark) => html("bdi", {}, mark.note),
      "#Marked (UTC)": (mark) => time(mark.marked),
    }, { empty: "None. Mark a pair on its own page." })),
  ];
}

function subscriptionTable(all, update, tell) {
  const actions = (each) => {
    const path = `subscriptions/${each.id}`;
    const silence = (duration) => () => call("PUT", `${path}/silence`, {}, { duration }).then(update);
    const test = async () => {
      const { delivered, result } = await call("POST", `${path}/test`);
      tell(`The test ${delivered ? "arrived" : "failed"}: ${result}.`);
      await update();
    };
    const remove = () => confirm("Delete this subscription and its log?") && call("DELETE", path).then(update);
    return row(
      action("Send a test", test),
      each.silenced_until ? action("End silence", silence("0s")) : action("Silence for 8 hours", silence("8h")),
      action("Delete", remove));
  };
  return table(all, {
    Name: (each) => name(each.name || each.id),
    Destination: (each) => name(each.destination),
    "Hears of": (each) => described(each.filters),
    State: ({ disabled, silenced_until }) => [
      badge(disabled ? "disabled" : silenced_until ? "silenced" : "active"),
      silenced_until && html("small", {}, ` until ${moment(silenced_until).slice(0, 16)} UTC`),
    ],
    Actions: actions,
  }, { empty: "Nobody is subscribed." });
}

const described = ({ kinds, min_ring_size, min_posterior, entities }) =>
  nodes([
    kinds.join(", "),
    min_ring_size > 2 && `rings of ${count(min_ring_size)} or more`,
    min_posterior > 0 && `from ${chance(min_posterior)}`,
    entities.length > 0 && plural(entities.length, "watched entity", "watched entities"),
  ]).join("; ");

function subscribing(update, tell) {
  const submit = async (fields) => {
    const filters = {
      min_posterior: Number(fields.get("posterior")),
      min_ring_size: Number(fields.get("size") || 2),
      entities: fields.get("watchlist").split(/\r?\n/).filter(Boolean),
      kinds: fields.getAll("kind"),
    };
    const body = { url: fields.get("url").trim(), name: fields.get("name"), filters };
    const { secret } = await call("POST", "subscriptions", {}, body);
    element.reset();
    tell("Subscribed.", secret && [" Copy its signing secret, which is never shown again: ", html("code", {}, secret)]);
    await update();
  };
  const element = form("Subscribe", submit,
    field("Destination", { name: "url", required: "", autocomplete: "off", placeholder: "https://…, slack://…, mailtos://…" }),
    field("Name", { name: "name" }),
    html("label", {}, "Watchlist, an entity on each line", html("textarea", { name: "watchlist", rows: 1 })),
    field("Least posterior", { name: "posterior", type: "number", min: 0, max: 1, step: "any", placeholder: "any" }),
    field("Least ring size", { name: "size", type: "number", min: 2, placeholder: 2 }),
    row(soft("When a ring is"), KINDS.map((value) =>
      html("label", {}, html("input", { type: "checkbox", name: "kind", value, checked: "" }), ` ${value}`))));
  return element;
}

function deliveryTable(deliveries, all, update) {
  const titles = new Map(all.map((each) => [each.id, each.name || each.id]));
  return table(deliveries, {
    "Queued (UTC)": (each) => time(each.queued),
    To: (each) => name(titles.get(each.subscription) ?? each.subscription),
    News: (each) => `${each.ring} ${each.kind}`,
    State: (each) => badge(each.state),
    "#Attempts": (each) => count(each.attempts),
    "Last result": (each) => each.result,
    Actions: (each) => action("Send again", () => call("POST", `deliveries/${each.id}/redeliver`).then(update)),
  }, { empty: "Nothing has been sent.", first: 20 });
}
