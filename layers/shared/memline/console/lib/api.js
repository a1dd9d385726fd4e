// The public HTTP API, as resources: api.at("spaces", "noor", "memories").get({limit: 50}).

import { parse } from "./json.js";

const THROTTLED_TRIES = 4;
const EVENT_POLL_MS = 400;
const CONFLICT = "Nothing was saved: this was written elsewhere since the page read it. Reload to see how it is now.";

export class ApiError extends Error {
  constructor({ detail, reason, status, code }) {
    const said = code === "not_found" ? detail.replace(/^\w+: /, "") : detail;
    super(code === "version_conflict" ? CONFLICT : [said, reason].filter(Boolean).join(": "));
    Object.assign(this, { status, code });
  }
}

export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal?.throwIfAborted();
}

// A write whose outcome is unknown keeps its idempotency key, so pressing the button again cannot act twice.
const unsettled = new Map();

async function once(identity, write) {
  if (!unsettled.has(identity)) unsettled.set(identity, randomId());
  try {
    const answer = await write({ "Idempotency-Key": unsettled.get(identity) });
    unsettled.delete(identity);
    return answer;
  } catch (error) {
    if (error.status < 500) unsettled.delete(identity);
    throw error;
  }
}

function segment(name) {
  // A browser would resolve dots, and so send a request for a thread or a document to its whole space.
  if (/^\.*$/.test(name)) throw new ApiError({ detail: "a name cannot be empty or only dots", status: 422 });
  // The gateway decodes a path before it is routed, so an escaped slash or question mark would still split it.
  if (/[/?]/.test(name)) throw new ApiError({ detail: "a name cannot hold / or ?", status: 422 });
  return encodeURIComponent(name);
}

async function problemOf(response) {
  const problem = await response.json().catch(() => ({}));
  return new ApiError({ detail: `the server answered ${response.status}`, ...problem, status: response.status });
}

async function* serverEvents(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield parse(line.slice(5));
  }
}

export class Resource {
  /** `signal` ends reads. A write is always seen through. */
  constructor({ key, signal, onUnauthorized }, path = "v1") {
    this.options = { key, signal, onUnauthorized };
    this.path = path;
  }

  at(...names) {
    return new Resource(this.options, [this.path, ...names.map(segment)].join("/"));
  }

  until(signal) {
    return new Resource({ ...this.options, signal }, this.path);
  }

  get(parameters = {}) {
    const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
    return this.#json(query.size ? `${this.path}?${query}` : this.path, { signal: this.options.signal });
  }

  /** A POST that only reads. */
  ask(body) {
    return this.#json(this.path, { method: "POST", body: JSON.stringify(body), signal: this.options.signal });
  }

  write(method, fields) {
    const body = JSON.stringify(fields);
    return once(`${method} ${this.path} ${body}`, (headers) => this.#json(this.path, { method, body, headers }));
  }

  /** POST, pass on each server-sent event, and return the turn that ends them. */
  stream(fields, onEvent) {
    const body = JSON.stringify({ ...fields, stream: true });
    return once(`${this.path} ${body}`, async (headers) => {
      const response = await this.#send(this.path, { method: "POST", body, headers, signal: this.options.signal });
      for await (const event of serverEvents(response)) {
        if (event.type === "error") throw new ApiError(event.error);
        if (event.type === "turn") return event.turn;
        onEvent(event);
      }
      throw new ApiError({ detail: "the connection ended before the turn did" });
    });
  }

  /** Return a function that gives the next page's `items`, and whether there are `more`. */
  pager(field, parameters = {}, { inBody = false } = {}) {
    let cursor = null;
    return async () => {
      const page = await (inBody ? this.ask({ ...parameters, cursor }) : this.get({ ...parameters, cursor }));
      cursor = page.next;
      return { items: page[field], more: cursor !== null };
    };
  }

  async all(field) {
    const next = this.pager(field, { limit: 1000 });
    const items = [];
    for (let more = true; more;) {
      const page = await next();
      items.push(...page.items);
      more = page.more;
    }
    return items;
  }

  /** Wait for a queued event, and return its result or throw its error. */
  async outcome(eventId) {
    const resource = new Resource(this.options).at("events", eventId);
    for (let polls = 1; ; polls++) {
      const event = await resource.get();
      if (event.status === "failed") throw new ApiError(event.error);
      if (event.status === "done") return event.result;
      await pause(Math.min(polls, 5) * EVENT_POLL_MS, this.options.signal);
    }
  }

  async #json(url, request) {
    return parse(await (await this.#send(url, request)).text());
  }

  async #send(url, request) {
    const headers = { ...request.headers, Authorization: `Bearer ${this.options.key}` };
    for (let tries = 1; ; tries++) {
      const response = await fetch(url, { ...request, headers, cache: "no-store" }).catch((error) => {
        throw error.name === "AbortError" ? error : new ApiError({ detail: "the server cannot be reached" });
      });
      if (response.ok) return response;
      if (response.status === 401) this.options.onUnauthorized?.();
      if (response.status !== 429 || tries === THROTTLED_TRIES) throw await problemOf(response);
      await pause(tries * 500, request.signal);
    }
  }
}
