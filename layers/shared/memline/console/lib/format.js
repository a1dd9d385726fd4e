// Numbers and times for people.

import { h } from "./dom.js";

const NUMBER = new Intl.NumberFormat("en");
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

export const number = (value) => NUMBER.format(value);

export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

export function bytes(size) {
  if (size < 1024) return counted(size, "byte");
  return size < 1024 ** 2 ? `${(size / 1024).toFixed(1)} KiB` : `${(size / 1024 ** 2).toFixed(1)} MiB`;
}

function near(date) {
  const minutes = Math.round((date - Date.now()) / 60_000);
  if (minutes === 0) return "just now";
  if (Math.abs(minutes) < 60) return RELATIVE.format(minutes, "minute");
  return Math.abs(minutes) < 24 * 60 ? RELATIVE.format(Math.round(minutes / 60), "hour") : DAY.format(date);
}

export const when = (iso) => h("time", { datetime: iso, title: iso }, near(new Date(iso)));

export const moment = (iso) => h("time", { datetime: iso, title: iso }, MOMENT.format(new Date(iso)));

/** The time of day with the browser's offset, so that "yesterday" in a query is the reader's. */
export function localNow() {
  const east = -new Date().getTimezoneOffset();
  const offset = new Date(Math.abs(east) * 60_000).toISOString().slice(11, 16);
  return `${new Date(Date.now() + east * 60_000).toISOString().slice(0, 19)}${east < 0 ? "-" : "+"}${offset}`;
}

export const shortened = (text, length) =>
  text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…` : text;

/** Start an error's message with a capital, unless it starts with the name of a field. */
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());
