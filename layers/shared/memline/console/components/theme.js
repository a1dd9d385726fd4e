// Light or dark: the system's choice, until someone makes another.

import { h } from "../lib/dom.js";
import { icon } from "./icons.js";

const NAME = "memline.theme";

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(NAME) ?? "system";
}

function toggle() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.getItem(NAME) ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem(NAME);
  else localStorage.setItem(NAME, next);
  applyTheme();
}

export function themeButton() {
  const label = "Switch between light and dark";
  return h("button.quiet.square", { onclick: toggle, "aria-label": label, title: label }, icon("theme"));
}
