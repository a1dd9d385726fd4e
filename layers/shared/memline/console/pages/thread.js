// One thread: the conversation, its state, and the context that a budget would give.

import { contextWindow } from "../components/context-window.js";
import { conversation } from "../components/conversation.js";
import { confirmDialog } from "../components/dialog.js";
import { field, form } from "../components/forms.js";
import { badge, code, facts, heading, panel } from "../components/parts.js";
import { empty, region } from "../components/states.js";
import { remember } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { counted, when } from "../lib/format.js";

const BUDGET = 4000;

function contextPanel(view, resource, log) {
  const picture = region(".stack");

  function show(budget) {
    picture.show(async () => {
      const ask = (recall) => resource.at("context").ask({ budget_tokens: Number(budget), recall, dry_run: true });
      // Nothing can be recalled by text where callers supply the vectors.
      const context = await ask().catch((error) =>
        error.code === "vector_required" ? ask({ k: 0 }) : Promise.reject(error),
      );
      log.markPagedOut(context.first_seq);
      return contextWindow(context);
    });
  }

  function change({ budget }) {
    remember({ budget });
    show(budget);
  }

  const budget = h("input", {
    name: "budget",
    type: "number",
    min: 1,
    required: true,
    value: view.parameters.budget ?? BUDGET,
  });
  show(budget.value);
  return panel(
    "Context window",
    form(".line.ends", change, field("Budget, in tokens", budget), h("button", "Fit")),
    picture.element,
  );
}

export default async function thread(view) {
  const resource = view.api.at("threads", view.name);
  const log = conversation(view, view.name, empty("threads", "No messages", "This thread holds none at present."));
  const [info, { state, version }] = await Promise.all([resource.get(), resource.at("state").get(), log.update()]);
  const remove = () =>
    confirmDialog(
      `Delete the thread ${view.name}?`,
      "Its messages, its state and the memories made from it all go. This cannot be undone.",
      {
        action: "Delete",
        onSubmit: () => resource.write("DELETE"),
        after: () => (location.hash = view.link(["threads"])),
      },
    );
  return [
    heading(view.name, {
      back: { href: view.link(["threads"]), label: "Threads" },
      about: facts(
        counted(info.last_seq, "message"),
        h("span", "Changed ", when(info.updated_at)),
        info.expires_at && h("span", "Expires ", when(info.expires_at)),
      ),
      actions: [
        h("a.button", { href: view.link(["memories"], { thread: view.name }) }, "Its memories"),
        view.canWrite && h("button.caution", { onclick: remove }, "Delete"),
      ],
    }),
    h(
      ".split",
      h("section.card.panel", log.element),
      h(
        ".stack",
        contextPanel(view, resource, log),
        panel(
          ["State", version > 0 && badge(`Version ${version}`)],
          version ? code(state) : h("p.about", "This thread has no state."),
        ),
      ),
    ),
  ];
}
