// Who is signed in, and a banner while the service or its store is in trouble.

import { button, html } from "berth/dom.js";
import { get } from "lib/api.js";
import { sentence } from "lib/format.js";
import { badge } from "lib/parts.js";
import { poll } from "lib/polling.js";
import { session } from "lib/session.js";
import { forgetToken, token } from "lib/token.js";

const EVERY_MS = 3000;
const PATIENCE_MS = 8000;
const [banner, caller] = ["banner", "caller"].map((id) => document.getElementById(id));

// Resolves with whether all is well, and never rejects.
export async function askStatus() {
  try {
    const status = await get("/v1/status", {}, AbortSignal.timeout(PATIENCE_MS));
    session.canWrite = status.may_write;
    showCaller(status);
    return announce(troubleIn(status));
  } catch (error) {
    if (error.status !== 401)
      return announce(["The service can't be reached.", "What you see may be out of date. This page keeps trying."]);
    caller.replaceChildren();
    return announce(null);
  }
}

export function watchStatus(whenWell) {
  poll(EVERY_MS, null, async () => {
    if (!document.querySelector(".sign-in") && (await askStatus())) whenWell();
  });
}

function troubleIn({ store, ready }) {
  const title = { full: "The store is full.", unreachable: "The store can't be reached." }[store.state];
  if (!store.ok)
    return [title ?? "The store is not working.", `Solves are still answered, but not kept. ${sentence(store.detail)}`];
  return ready
    ? null
    : ["The solvers are loading.", "The very first time they are compiled too, which can take a minute or two.", ""];
}

function announce(trouble) {
  const [title, words, tone = "bad"] = trouble ?? [];
  change(banner, [trouble && html("p", { class: `notice ${tone}` }, html("strong", {}, title), " ", words)]);
  return !trouble;
}

function showCaller(status) {
  const signOut = button("Sign out", () => {
    forgetToken();
    location.reload();
  });
  change(caller, token() ? [html("span", {}, status.caller), !session.canWrite && badge("read-only"), signOut] : []);
}

// Only if the words differ: otherwise focus would be lost, and a screen reader would say them again.
function change(element, children) {
  const fresh = html("div", {}, children);
  if (fresh.textContent !== element.textContent) element.replaceChildren(...fresh.childNodes);
}
