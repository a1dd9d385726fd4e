// A space's threads.

import { openByName } from "../components/forms.js";
import { paged } from "../components/paged.js";
import { badge, facts, heading } from "../components/parts.js";
import { empty } from "../components/states.js";
import { h } from "../lib/dom.js";
import { counted, when } from "../lib/format.js";

export default function threads(view) {
  const row = (thread) =>
    h(
      "li",
      h(
        ".grow",
        h("a.title.cover", { href: view.link(["threads", thread.name]) }, thread.name),
        facts(counted(thread.last_seq, "message"), h("span", "Changed ", when(thread.updated_at))),
      ),
      thread.expires_at && badge(["Expires ", when(thread.expires_at)], "warn"),
    );
  const nothing = () =>
    empty("threads", "No threads yet", [
      "A thread starts with its first message, from ",
      h("code", "threads.append"),
      ", a framework or an agent.",
    ]);
  return [
    heading("Threads", {
      about: "Conversations as they were stored, each with its state.",
      actions: openByName("Open a thread by name", (name) => view.link(["threads", name])),
    }),
    paged({ next: view.api.at("threads").pager("threads", { limit: 50 }), row, nothing }).element,
  ];
}
