// Modal dialogs. The browser holds the focus in them, and gives it back.

import { h, newId } from "../lib/dom.js";
import { form, submit } from "./forms.js";
import { icon } from "./icons.js";

export function dialog(title, content, selector = "dialog") {
  const id = newId();
  const close = h("button.quiet.square", { "aria-label": "Close", onclick: () => element.close() }, icon("close"));
  const element = h(
    selector,
    { "aria-labelledby": id, onclose: () => element.remove() },
    h("header", h("h2", { id }, title), close),
    content,
  );
  // A stray click closes what only shows something, and never a form.
  if (!element.querySelector("form")) element.setAttribute("closedby", "any");
  document.body.append(element);
  element.showModal();
  element.querySelector("input, textarea")?.focus();
  return element;
}

/** It closes once `onSubmit` has succeeded, and then calls `after` with the result. */
export function formDialog(title, { action, tone, onSubmit, after }, ...fields) {
  async function send(...values) {
    const result = await onSubmit(...values);
    const wanted = element.isConnected;
    element.close();
    if (wanted || location.hash === opened) after?.(result);
  }

  const opened = location.hash;
  const cancel = h("button", { type: "button", onclick: () => element.close() }, "Cancel");
  const element = dialog(title, form(".stack", send, fields, h(".buttons", cancel, submit(action, tone))));
  return element;
}

export const confirmDialog = (title, text, options) => formDialog(title, { tone: "danger", ...options }, h("p", text));
