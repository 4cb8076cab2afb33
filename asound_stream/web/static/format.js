export const count = (number) => number.toLocaleString("en");

export const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

/** JSON has no infinity, so a score may be null. */
export function figure(number) {
  if (number == null) return "–";
  return number && Math.abs(number) < 0.1 ? number.toPrecision(2) : number.toFixed(2);
}

export function chance(probability) {
  if (probability == null) return "–";
  if (probability > 0.9999) return ">99.99%";
  return probability < 0.0001 ? "<0.01%" : `${(100 * probability).toFixed(probability > 0.999 ? 2 : 1)}%`;
}

export const moment = (time) => (time ? time.slice(0, 19).replace("T", " ").replace(" 00:00:00", "") : "");

export function span(milliseconds) {
  const units = [["day", 86_400_000], ["hour", 3_600_000], ["minute", 60_000]];
  const [unit, size] = units.find(([, size]) => milliseconds >= 2 * size) ?? ["second", 1000];
  return plural(Math.round(milliseconds / size), unit);
}

/** Spells out control and zero-width characters, with which one name could pass for another. */
export const visible = (name) =>
  name.replace(/[\p{Cc}\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]/gu, (hidden) =>
    `\\u${hidden.charCodeAt(0).toString(16).padStart(4, "0")}`);
