// Talks to an agent. A turn is shown as it streams, and then as its thread has stored it.

import { pause } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { conversation, bubble, toolCall, turn } from "./conversation.js";
import { field, form, submit } from "./forms.js";
import { code } from "./parts.js";
import { empty, errorNotice, notice, working } from "./states.js";

const POLL_MS = 1500;
const STOPS = {
  length: "The reply was cut off. Raise the agent's reply tokens.",
  max_steps: "The turn ended because it reached its limit of model calls.",
  tool_errors: "The turn ended because three of its tool calls failed.",
};

const noModel = () =>
  notice(
    "info",
    h("b", "Chatting needs a chat model."),
    " Start the server with one that can call tools, or set the stack's ChatModel parameter.",
    code("export MEMLINE_CHAT_MODEL='openai:qwen3?url=http://127.0.0.1:11434/v1'"),
  );

/** Draws a turn's events as they arrive. */
function liveTurn() {
  const waiting = working("Thinking…");
  const element = turn("assistant", "", waiting);
  let writing = null;

  function show(event) {
    if (event.type === "token" || event.type === "draft") {
      if (event.type === "token" && writing?.dataset.type === "draft" && writing.textContent === event.text)
        writing.remove(); // The draft has become the message.
      if (!writing?.isConnected || writing.dataset.type !== event.type) {
        writing = bubble("");
        waiting.before(writing);
      }
      writing.dataset.type = event.type;
      writing.append(event.text);
    } else if (event.type === "message" || event.type === "action") {
      writing = null;
      if (event.action) waiting.before(toolCall(event.action.tool, event.action.arguments, event.action.result));
    }
  }

  return { element, show };
}

/** `onChange` is called whenever the agent may have changed its blocks or its context. */
export async function chat(view, agent, onChange) {
  const resource = view.api.at("agents", agent.name);
  const log = conversation(
    view,
    agent.thread,
    empty("threads", "Nothing has been said yet", "What the agent says, and each edit of its memory, shows here."),
  );
  const scroller = h(".scroller", { tabindex: 0, role: "log", "aria-label": "Conversation" }, h("div", log.element));
  const [status, paused] = [h("div"), h("div")];
  let [waitingFor, busy] = [[], false];

  async function refresh() {
    const [now] = await Promise.all([resource.get(), log.update()]);
    waitingFor = now.waiting_for;
    fill(
      paused,
      now.status === "running" && working("The agent is taking a turn…"),
      waitingFor.length > 0 && toolResults(),
    );
    if (now.status === "running")
      pause(POLL_MS, view.signal)
        .then(() => busy || refresh().then(onChange))
        .catch((error) => fill(status, errorNotice(error)));
  }

  async function send(input) {
    if (busy) throw new Error("The agent is still answering.");
    const live = liveTurn();
    busy = true;
    fill(status);
    if (input.content) log.append(turn("user", "", bubble(input.content)));
    log.append(live.element);
    scroller.scrollTop = 0;
    try {
      let ended = await resource.at("messages").stream({ input }, (event) => {
        live.show(event);
        if (event.action) onChange();
      });
      if (ended.status === "queued") ended = await resource.outcome(ended.event_id);
      fill(status, STOPS[ended?.stop_reason] && notice("warn", STOPS[ended.stop_reason]));
    } finally {
      busy = false;
      live.element.remove();
      await refresh().catch((error) => fill(status, errorNotice(error)));
      onChange();
    }
  }

  function toolResults() {
    const title = h("b", "The agent waits for the results of your tools.");
    if (!view.canWrite) return notice("warn", title);
    const calls = waitingFor;
    const fields = calls.map((call) =>
      field(
        ["Result of ", h("code", `${call.name}(${JSON.stringify(call.arguments)})`)],
        h("textarea.mono", { name: "result", rows: 2 }),
      ),
    );
    const answer = (_, data) => {
      const results = calls.map((call, at) => ({ id: call.id, content: data.getAll("result")[at] }));
      return send({ type: "tool_results", results }).catch((error) => fill(status, errorNotice(error)));
    };
    return form(
      ".stack.notice.warn",
      answer,
      title,
      fields,
      h(".buttons", h("small.grow", "A new message gives these calls up."), submit("Send results")),
    );
  }

  function composer() {
    let unanswered = null;

    function onkeydown(event) {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      box.form.requestSubmit();
    }

    async function say({ content }) {
      if (unanswered?.content !== content) unanswered = { content, interrupt: waitingFor.length > 0 };
      box.value = "";
      try {
        await send(unanswered);
        unanswered = null;
      } catch (error) {
        // Sending the same words again takes the failed turn up, and does not repeat them in the thread.
        box.value ||= content;
        throw error;
      }
    }

    const box = h("textarea", {
      name: "content",
      rows: 1,
      required: true,
      "aria-label": "Message",
      placeholder: `Message ${agent.name}`,
      dir: "auto",
      onkeydown,
    });
    return form(".stack", say, h(".buttons.composer", box, submit("Send")));
  }

  await refresh();
  const entry = !view.canWrite
    ? notice("info", "A read-only key cannot chat.")
    : view.access.chat_model
      ? composer()
      : noModel();
  return {
    element: h("section.card.chat", scroller, h(".stack.foot", status, paused, entry)),
    markPagedOut: log.markPagedOut,
  };
}
