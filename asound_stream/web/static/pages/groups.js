import { get } from "../api.js";
import { waterfall } from "../charts/waterfall.js";
import { card, columns, entityLink, heading, html, link, name, pairLink, soft, table } from "../elements.js";
import { chance, figure, plural } from "../format.js";

export async function groups() {
  const [memberships, aliases] = await Promise.all([get("groups"), get("aliases", { top: 50 })]);
  const byGroup = [...Map.groupBy(memberships, (each) => each.group)];
  const member = ({ entity, group, probability }) =>
    link("membership", { entity, group }, name(entity), probability < 0.95 && html("small", {}, ` ${chance(probability)}`));
  return [
    heading("Groups and aliases"),
    soft("Both come from links: events that name several entities at once. Choose a name to see why it is there."),
    columns(
      card(plural(byGroup.length, "group"), table(byGroup, {
        Id: ([group]) => String(group),
        Members: ([, members]) => html("div", { class: "names" }, members.map(member)),
      }, { empty: "None. In a file, name the column of link ids with --link." })),
      card("Possible aliases", soft("Entities that keep the same company and never meet."), table(aliases, {
        Pair: (each) => pairLink(each, "alias"),
        "#Score": (each) => figure(each.score),
      }, { first: 20 })),
    ),
  ];
}

export const membership = async ({ entity, group }) =>
  account([entityLink(entity), ` in group ${group}`], await get("membership", { entity, group }));

export const alias = async ({ a, b }) =>
  account([entityLink(a), " and ", entityLink(b), " as aliases"], await get("alias", { a, b }));

function account(title, { verdict, score, reasons }) {
  const steps = reasons.map((reason) => ({ ...reason, label: name(reason.part) }));
  return [heading(title), soft(name(verdict), "."), card("Evidence", waterfall(steps, { label: "Score", adds: score }))];
}
