import { download, get } from "../api.js";
import { network } from "../charts/network.js";
import { action, card, columns, heading, link, names, pairTable, row, soft, table } from "../elements.js";
import { count, plural } from "../format.js";

const [PAGE, MOST_DRAWN] = [100, 1000];

/** No pair fires under a scorer that only ranks, so its top pairs make the rings. */
const connecting = (status) => (status.alerting ? null : 100);

export async function rings(parameters, { status }) {
  const [top, offset] = [connecting(status), Number(parameters.offset ?? 0)];
  const { rings, total } = await get("rings", { top, offset, limit: PAGE });
  return [
    heading(plural(total, "ring"), action("Export GraphML", () => download("rings.graphml", { top }))),
    soft(`Entities that ${top ? `the top ${top}` : "firing"} pairs connect, the largest first.`),
    card(null, table(rings, {
      Ring: (ring) => link("ring", { of: ring.entities[0] }, `Ring of ${count(ring.entities.length)}`),
      "#Pairs": (ring) => count(ring.pairs),
      Members: (ring) => names(ring.entities, 8),
    }, { first: PAGE })),
    row(offset > 0 && link("rings", { offset: Math.max(offset - PAGE, 0) }, "Larger rings"),
      offset + PAGE < total && link("rings", { offset: offset + PAGE }, "Smaller rings")),
  ];
}

export async function ring({ of }, { status }) {
  const top = connecting(status);
  const { entities, pairs, total } = await get("ring", { of, top, limit: MOST_DRAWN });
  const possible = (entities.length * (entities.length - 1)) / 2;
  return [
    heading(`Ring of ${count(entities.length)}`, action("Export GraphML", () => download("rings.graphml", { of, top }))),
    soft(`${top ? `In the top ${top}` : "Firing"}: ${count(total)} of its ${plural(possible, "possible pair")}.`,
      total > pairs.length && ` The strongest ${count(pairs.length)} are shown; the export has them all.`),
    columns(
      card(null, network(pairs), soft("Choose a line to see that pair's evidence. A wider line shares more.")),
      card("Pairs, strongest first", pairTable(pairs, status, { first: 14 })),
    ),
    card("Members", names(entities, MOST_DRAWN)),
  ];
}
