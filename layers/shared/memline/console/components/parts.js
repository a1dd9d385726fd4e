// Small pieces that many pages share.

import { fill, h } from "../lib/dom.js";
import { number, shortened } from "../lib/format.js";
import { pretty } from "../lib/json.js";

const SHOWN_AT_FIRST = 1500;

export function heading(title, { about, back, actions } = {}) {
  const crumb = back && h("a.back", { href: back.href }, back.label);
  return h(".heading", h("div", crumb, h("h1", title), about && h("p.about", about)), h(".line", actions));
}

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);

export const facts = (...items) =>
  h(
    ".facts",
    items
      .flat()
      .filter(Boolean)
      .map((item) => h("span", item)),
  );

export const panel = (title, ...content) => h("section.card.panel", h("h2", title), content);

export const definitions = (pairs) =>
  h(
    "dl",
    pairs
      .filter(([, value]) => value != null && value !== false)
      .map(([term, value]) => [h("dt", term), h("dd", value)]),
  );

/** Stored text. A long one is cut until it is asked for, which keeps a page quick. */
export function prose(text, selector = "p.prose") {
  const element = h(selector, { dir: "auto" }, shortened(text, SHOWN_AT_FIRST));
  if (text.length > SHOWN_AT_FIRST) {
    element.append(
      h("button.link", { onclick: () => fill(element, text) }, `Show all ${number(text.length)} characters`),
    );
  }
  return element;
}

export const code = (value) => prose(typeof value === "string" ? value : (pretty(value) ?? ""), "pre");

/** A disclosure whose content is made when it is first opened. */
export function disclosure(summary, content, selector = "details") {
  const element = h(selector, h("summary", summary));
  element.addEventListener("toggle", () => element.append(h("div", content())), { once: true });
  return element;
}
