// Pages are built from nodes and never from markup, so a name is always text.

import { query } from "./api.js";
import { chance, count, figure, moment, sentence, visible } from "./format.js";

const FIRST_ROWS = 50;

/** Children may be nested lists, in which false and null stand for nothing. */
export const nodes = (children) => [children].flat(Infinity).filter((child) => child != null && child !== false);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  for (const child of nodes(children)) element.append(child);
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const route = (page, parameters = {}) => `#/${page}?${query(parameters)}`;
export const link = (page, parameters, ...children) => html("a", { href: route(page, parameters) }, children);
export const name = (text) => html("bdi", {}, visible(text));
export const entityLink = (entity) => link("entity", { name: entity }, name(entity));
export const pairLink = ({ a, b }, page = "pair") => link(page, { a, b }, name(a), " and ", name(b));
export const badge = (state) => html("span", { class: `badge ${state}` }, state);
export const time = (text) => html("time", {}, moment(text));
export const soft = (...children) => html("p", { class: "soft" }, children);
export const row = (...children) => html("div", { class: "row" }, children);
export const columns = (...cards) => html("div", { class: "columns" }, cards);
export const heading = (title, ...extras) => row(html("h1", { class: "grow" }, title), extras);
export const card = (title, ...children) =>
  html("section", { class: "card" }, title && html("h2", {}, title), children);

/** Each tile is a label, a figure and perhaps a remark. */
export const tiles = (...each) =>
  html("div", { class: "tiles" }, each.filter(Boolean).map(([label, value, remark]) =>
    card(null, soft(label), html("strong", {}, value), remark && html("small", {}, remark))));

export const names = (entities, most = entities.length) =>
  html("div", { class: "names" }, entities.slice(0, most).map(entityLink),
    entities.length > most && html("span", { class: "soft" }, `${count(entities.length - most)} more`));

/** `cells` maps each heading to a function of an item. A heading that starts with # is for numbers. */
export function table(items, cells, { empty = "None.", first = FIRST_ROWS } = {}) {
  if (!items.length) return soft(empty);
  const aligned = (title) => ({ class: title.startsWith("#") && "number" });
  const titles = Object.keys(cells);
  const line = (item) => html("tr", {}, titles.map((title) => html("td", aligned(title), cells[title](item))));
  const body = html("tbody", {}, items.slice(0, first).map(line));
  const head = html("tr", {}, titles.map((title) => html("th", aligned(title), title.replace(/^#/, ""))));
  const showAll = ({ target }) => {
    fill(body, {}, items.slice(first).map(line));
    target.remove();
  };
  return [
    html("div", { class: "scrolls" }, html("table", {}, html("thead", {}, head), body)),
    items.length > first && html("button", { onclick: showAll }, `Show all ${count(items.length)}`),
  ];
}

export const pairTable = (pairs, { alerting }, options) =>
  table(pairs, {
    Pair: pairLink,
    "#Shared": (pair) => count(pair.shared),
    [pairs[0]?.score == null ? "#Log odds" : "#Score"]: (pair) => figure(pair.score ?? pair.log_odds),
    ...(alerting && { "#Posterior": (pair) => chance(pair.posterior) }),
  }, options);

/** Runs `work` with the button disabled, and shows a refusal beside it. */
async function attempt(button, problem, work) {
  button.disabled = true;
  problem.textContent = "";
  try {
    await work();
  } catch (error) {
    problem.textContent = sentence(error.message);
  }
  button.disabled = false;
}

const problemLine = () => html("span", { class: "problem", role: "alert" });

export function action(label, work) {
  const problem = problemLine();
  return [html("button", { onclick: ({ target }) => attempt(target, problem, work) }, label), problem];
}

export function form(label, submit, ...fields) {
  const [button, problem] = [html("button", {}, label), problemLine()];
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(button, problem, () => submit(new FormData(event.target)));
  };
  return html("form", { class: "fields", onsubmit }, fields, row(button, problem));
}

export const field = (label, attributes) => html("label", {}, label, html("input", attributes));
