// Signs in, and draws the page that the address names.

import { shell } from "./components/shell.js";
import { empty, failure, skeleton } from "./components/states.js";
import { applyTheme } from "./components/theme.js";
import { address, currentAddress } from "./lib/address.js";
import { Resource } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { dropKey, storedKey, takeKeyFromLink } from "./lib/session.js";
import { signIn } from "./pages/sign-in.js";

// A section's page, and that of one of its items.
const PAGES = new Map([
  ["memories", ["memories"]],
  ["profile", ["profile"]],
  ["query", ["query"]],
  ["threads", ["threads", "thread"]],
  ["documents", ["documents", "document"]],
  ["agents", ["agents", "agent"]],
  ["blocks", ["blocks"]],
  ["failed", ["failed"]],
  ["erase", ["erase"]],
]);

let session = null;
let leaving = new AbortController();

function pageOf(names) {
  if (!names.length) return "spaces";
  return names[0] === "spaces" && names.length > 1
    ? PAGES.get(names[2] ?? "memories")?.[Math.max(names.length - 3, 0)]
    : null;
}

function notFound() {
  const home = h("a.button", { href: "#/" }, "See the spaces");
  return empty("search", "There is no such page", "The address may be mistyped.", home);
}

async function load(page) {
  try {
    return (await import(`./pages/${page}.js`)).default;
  } catch {
    throw Object.assign(new Error("This page could not be fetched. The server is down, or has been updated."), {
      reload: true,
    });
  }
}

function leave() {
  leaving.abort();
  leaving = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
  return leaving.signal;
}

async function draw({ focus = true } = {}) {
  const signal = leave();
  const { names, parameters } = currentAddress();
  const page = pageOf(names);
  const [, space, section = "memories", name] = page ? names : [];
  const { access, frame } = session;
  document.title = [name, space && section[0].toUpperCase() + section.slice(1), space, "Memline"]
    .filter(Boolean)
    .join(" · ");
  frame.place(space, section);
  fill(frame.main, skeleton());
  let content;
  try {
    const root = session.root.until(signal);
    const link = (parts, query) => address(["spaces", space, ...parts], query);
    const api = space && root.at("spaces", space);
    const view = {
      root,
      api,
      access,
      canWrite: !access.read_only,
      space,
      name,
      parameters,
      signal,
      link,
      redraw: draw,
    };
    content = page ? await (await load(page))(view) : notFound();
  } catch (error) {
    content = failure(error, error.reload ? () => location.reload() : draw);
  }
  if (signal.aborted) return;
  fill(frame.main, content);
  if (focus) (frame.main.querySelector("[autofocus]") ?? frame.main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function signOut(reason) {
  leave();
  dropKey();
  session = null;
  document.title = "Sign in · Memline";
  fill(document.body, signIn(start, reason));
  document.querySelector("input").focus();
}

async function start() {
  const key = storedKey();
  if (!key) return signOut();
  const root = new Resource({ key, onUnauthorized: () => signOut("The API key is unknown or revoked.") });
  try {
    const access = await root.at("access").get();
    session = { root, access, frame: shell(access, () => signOut()) };
  } catch (error) {
    if (error.status !== 401) fill(document.body, h("main.gate", failure(error, start)));
    return;
  }
  fill(document.body, session.frame.element);
  await draw({ focus: false });
}

addEventListener("hashchange", () => (takeKeyFromLink() ? start() : session && draw()));
applyTheme();
takeKeyFromLink();
start();
