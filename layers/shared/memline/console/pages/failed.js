// Work that has failed, with its reason, and a retry where one can help.

import { uploadDialog } from "../components/document.js";
import { form } from "../components/forms.js";
import { icon } from "../components/icons.js";
import { paged } from "../components/paged.js";
import { badge, facts, heading } from "../components/parts.js";
import { toast } from "../components/states.js";
import { ApiError } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, sentence, shortened, when } from "../lib/format.js";

const reasonOf = (problem) => new ApiError(problem).message;

const item = (title, about, reason, action) =>
  h("li", h(".grow", title, about, reason && h("p.reason", sentence(reason))), action);

function retry(view, resource, body) {
  async function send() {
    await resource.write("POST", body);
    element.replaceWith(h("span", { role: "status" }, badge("Queued again", "good")));
  }

  const element = form(".retry", send, h("button", "Retry"));
  return view.canWrite && element;
}

/** `owner` is "memories" for those that could not be embedded, or "facts" for turns that gave the model trouble. */
function memories(view, owner) {
  const failures = view.api.at(owner, "failed").pager("failures");

  async function next() {
    const page = await failures();
    const ids = page.items.map(({ id }) => id);
    const found = ids.length ? (await view.api.at("memories", "get").ask({ ids })).memories : [];
    const contents = new Map(found.map(({ id, content }) => [id, content]));
    return { ...page, items: page.items.map((failure) => ({ ...failure, content: contents.get(failure.id) })) };
  }

  function row({ id, reason, content }) {
    const link = h("a.prose", { href: view.link(["memories"], { open: id }) }, shortened(content ?? id, 200));
    return item(link, facts(h("code", id)), reason, retry(view, view.api.at(owner, "retry"), { ids: [id] }));
  }

  async function retryAll() {
    const pages = view.api.at(owner, "failed").pager("failures");
    for (let more = true; more; ) {
      const page = await pages();
      if (page.items.length) await view.api.at(owner, "retry").write("POST", { ids: page.items.map(({ id }) => id) });
      more = page.more;
    }
    toast("Queued again");
    if (!view.signal.aborted) view.redraw();
  }

  return { next, row, action: view.canWrite && form(".retry", retryAll, h("button.small", "Retry all")) };
}

const events = (view) => ({
  next: view.api.at("events", "failed").pager("events"),
  row: ({ event_id: id, type, error }) =>
    item(
      h("span.title", type),
      facts(h("code", id)),
      reasonOf(error),
      retry(view, view.root.at("events", id, "retry")),
    ),
});

function documents(view) {
  const all = view.api.at("documents").pager("documents", { limit: 1000 });

  async function next() {
    const page = await all();
    return { ...page, items: page.items.filter(({ status }) => status === "failed") };
  }

  function row({ name, error, updated_at }) {
    const again = view.canWrite && h("button", { onclick: () => uploadDialog(view, { name }) }, "Upload again");
    return item(
      h("a.title", { href: view.link(["documents", name]) }, name),
      facts(when(updated_at)),
      reasonOf(error),
      again,
    );
  }

  return { next, row };
}

function deliveries(view) {
  function row({ id, webhook, status, attempts, error, next_attempt_at: due, payload }) {
    const about = facts(
      payload?.type,
      counted(attempts, "attempt"),
      status === "failed" ? "Given up" : due && h("span", "Next ", when(due)),
    );
    return item(h("span.title", webhook), about, error, retry(view, view.api.at("deliveries", id, "retry")));
  }

  return { next: view.api.at("deliveries").pager("deliveries"), row };
}

const KINDS = [
  [
    "Memories",
    "They are stored, but could not be embedded.",
    "Every memory could be embedded.",
    (view) => memories(view, "memories"),
  ],
  [
    "Facts",
    "Turns from which the chat model made no facts. They are still searchable.",
    "No turn has failed.",
    (view) => memories(view, "facts"),
  ],
  ["Events", "Queued work and agents' turns that met an outage.", "No event waits for a retry.", events],
  ["Documents", "Files that could not be read.", "Every file could be read.", documents],
  ["Webhook deliveries", "They have not arrived yet.", "Every delivery has arrived.", deliveries],
];

export default function failed(view) {
  function section([title, about, fine, source]) {
    const { next, row, action } = source(view);
    const nothing = () => h("p.card.fine", icon("check"), fine);
    return h(
      "section.kind",
      { "aria-label": title },
      h("div", h("h2", title), h("p.about", about), action),
      paged({ next, row, nothing }).element,
    );
  }

  const refresh = h("button", { onclick: () => view.redraw() }, "Refresh");
  return [heading("Failed work", { about: "What did not finish, and why.", actions: refresh }), KINDS.map(section)];
}
