// Calls to the service. Each throws an ApiError unless the answer is a success.

import { html } from "berth/dom.js";
import { credentials, takeAsked } from "lib/asked.js";

// `status` is 0 if no answer came.
class ApiError extends Error {
  constructor(status, failure) {
    super(failure.detail);
    Object.assign(this, { status, flaws: failure.flaws ?? [] });
  }
}

// Parameters that are null, undefined or empty are left out.
export function address(path, query = {}) {
  const pairs = query instanceof URLSearchParams ? [...query] : Object.entries(query ?? {});
  const search = String(new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== "")));
  return search ? `${path}${path.includes("?") ? "&" : "?"}${search}` : path;
}

export const get = (path, query, signal) => send("GET", path, undefined, query, signal);

// A file is sent as it is, and any other body as JSON.
export async function send(method, path, body, query, signal) {
  const content = body instanceof Blob ? body : body == null ? undefined : JSON.stringify(body);
  const answer = await call(address(path, query), { method, body: content, signal });
  return answer.status === 204 ? null : answer.json();
}

// A plain link would not carry the token.
export async function download(path, name) {
  const answer = await call(path, {});
  const offered = /filename="?([^";]+)/.exec(answer.headers.get("Content-Disposition") ?? "")?.[1];
  const href = URL.createObjectURL(await answer.blob());
  html("a", { href, download: name ?? offered ?? "berth.json" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function call(url, options) {
  const headers = credentials();
  if (options.body)
    headers.set("Content-Type", options.body instanceof Blob ? "application/octet-stream" : "application/json");
  const ahead = options.method === "GET" && takeAsked(url);
  const answer = await (ahead || fetch(url, { ...options, headers })).catch((error) => {
    if (options.signal?.aborted) throw error;
    throw new ApiError(0, { detail: "the service does not answer" });
  });
  options.signal?.throwIfAborted();
  if (answer.ok) return answer;
  if (answer.status === 401) dispatchEvent(new Event("berth:unauthorised"));
  const failure = await answer.json().catch(() => null); // a proxy's errors have a form of their own
  const plain = { detail: `the answer was ${answer.status} ${answer.statusText}`.trim() };
  throw new ApiError(answer.status, typeof failure?.detail === "string" ? failure : plain);
}
