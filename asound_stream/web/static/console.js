// A page is a function of the address's parameters and a context. It returns what to show.

import { get, remember } from "./api.js";
import { badge, card, field, form, html, nodes, route } from "./elements.js";
import { sentence } from "./format.js";
import { entity, search } from "./pages/entities.js";
import { feed } from "./pages/feed.js";
import { alias, groups, membership } from "./pages/groups.js";
import { health } from "./pages/health.js";
import { pair, pairs } from "./pages/pairs.js";
import { ring, rings } from "./pages/rings.js";
import { subscriptions } from "./pages/subscriptions.js";

const PAGES = new Map(
  Object.entries({ feed, pair, pairs, ring, rings, entity, search, groups, membership, alias, subscriptions, health }),
);
const POLL = 2000; // milliseconds
const main = document.querySelector("main");
let context = {};

async function show() {
  const [, name, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)/);
  // A page may set `onStatus`, to hear of each new status while it is shown.
  const mine = (context = { refresh: show });
  main.ariaBusy = true;
  let content;
  try {
    const page = PAGES.get(name || "feed");
    if (!page) throw new Error("there is no such page");
    mine.status = await pulse();
    content = await page(Object.fromEntries(new URLSearchParams(query)), mine);
  } catch (error) {
    content = error.status === 401 ? signIn() : card(null, html("p", { role: "alert" }, sentence(error.message)));
    if (error.status === 0) mine.onStatus = show;
  }
  if (mine !== context) return; // the reader has moved on
  main.replaceChildren(...nodes(content));
  main.ariaBusy = false;
  document.title = `${main.querySelector("h1")?.textContent ?? "Console"} · asound`;
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash.startsWith(`#/${name || "feed"}`) ? "page" : null;
  }
}

function signIn() {
  const submit = async (fields) => {
    remember(fields.get("token").trim());
    await get("status").catch(() => Promise.reject(new Error("the server did not accept that token")));
    await show();
  };
  return card("This server needs its token",
    form("Sign in", submit, field("Token", { name: "token", type: "password", required: "" })));
}

async function pulse() {
  const tell = (state) => document.querySelector("#pulse").replaceChildren(badge(state));
  try {
    const status = await get("status");
    tell(status.health.state);
    return status;
  } catch (error) {
    tell(error.status === 401 ? "locked" : "unavailable");
    throw error;
  }
}

async function keepUp() {
  try {
    const status = document.hidden ? null : await pulse();
    if (status && main.ariaBusy !== "true") await context.onStatus?.(status);
  } catch {
    // The badge says so, and the next round tries again.
  }
  setTimeout(keepUp, POLL);
}

document.querySelector("#search").onsubmit = (event) => {
  event.preventDefault();
  location.hash = route("search", { text: event.target.text.value });
};
onhashchange = () => {
  scrollTo(0, 0);
  show();
};
show();
setTimeout(keepUp, POLL);
