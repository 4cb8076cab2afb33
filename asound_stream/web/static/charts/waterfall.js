import { html, table } from "../elements.js";
import { figure } from "../format.js";

/** Steps of `label`, `adds` and `why`, each bar starting where the last ended, and then their total. */
export function waterfall(steps, total) {
  let sum = 0;
  const bars = steps.map((step) => ({ ...step, from: sum, to: (sum += step.adds ?? 0) }));
  bars.push({ ...total, from: 0, to: sum, isTotal: true });
  const low = bars.reduce((least, bar) => Math.min(least, bar.to), 0);
  const high = bars.reduce((most, bar) => Math.max(most, bar.to), 0);
  const percent = (length) => `${(100 * length) / (high - low || 1)}%`;
  const draw = ({ from, to, isTotal }) =>
    html("div", { class: "waterfall" },
      html("span", { class: "zero", style: { left: percent(-low) } }),
      html("span", {
        class: isTotal ? "total" : to < from ? "down" : "up",
        style: { left: percent(Math.min(from, to) - low), width: percent(Math.abs(to - from)) },
      }));
  return table(bars, {
    Part: (bar) => (bar.isTotal ? html("strong", {}, bar.label) : bar.label),
    "#Adds": (bar) => (bar.adds > 0 && !bar.isTotal ? "+" : "") + figure(bar.adds),
    "Running total": draw,
    Why: (bar) => html("span", { class: "soft" }, bar.why),
  }, { first: Infinity });
}
