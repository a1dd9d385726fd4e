// Finds what there is to show in a message of OpenAI, Microsoft Agent Framework or AutoGen. Any JSON object is safe.

import { isObject, unpacked } from "./json.js";

const AUTOGEN_ROLES = new Map([
  ["SystemMessage", "system"],
  ["UserMessage", "user"],
  ["AssistantMessage", "assistant"],
  ["FunctionExecutionResultMessage", "tool"],
]);

const text = (value) => (typeof value === "string" ? value : "");

const call = (id, { name, arguments: given }) => ({ kind: "call", id, name: text(name), value: unpacked(given) });

const result = (id, value) => ({ kind: "result", id, value: unpacked(value) });

function readPart(part) {
  if (!isObject(part)) return typeof part === "string" ? { kind: "text", text: part } : { kind: "other", value: part };
  if (isObject(part.function)) return call(part.id, part.function);
  if ("arguments" in part) return call(part.call_id ?? part.id, part);
  if ("call_id" in part) return result(part.call_id, part.result ?? part.output ?? part.content);
  if (typeof part.text === "string") return { kind: "text", text: part.text };
  return { kind: "other", name: text(part.type), value: part };
}

function readParts(message) {
  if (message.tool_call_id) return [result(message.tool_call_id, message.content)];
  if ("call_id" in message) return [readPart(message)];
  const parts = [message.content, message.contents, message.tool_calls].flat().filter(Boolean);
  return parts.length ? parts.map(readPart) : [{ kind: "other", value: message }];
}

/** Return the `role`, the `author` and the `parts`, each a text, a call, a result or something other. */
export function readMessage(message) {
  const parts = readParts(message);
  const implied = { call: "assistant", result: "tool" }[parts[0].kind] ?? "message";
  const role = text(message.role?.value ?? message.role) || AUTOGEN_ROLES.get(message.type) || implied;
  const author = "call_id" in message ? "" : text(message.name ?? message.author_name ?? message.source);
  return { role, author, parts };
}
