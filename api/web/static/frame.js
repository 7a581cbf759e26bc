// Shows the page that the address names, with its loading and error states.

import { html } from "berth/dom.js";
import { dropAsked } from "lib/asked.js";
import { sentence } from "lib/format.js";
import { heading, link } from "lib/parts.js";
import { isOutage } from "lib/polling.js";
import { go, reload } from "lib/router.js";
import { empty, failure, loading } from "lib/states.js";
import { route } from "./routes.js";
import { signIn } from "./sign-in.js";
import { askStatus, watchStatus } from "./status.js";

const main = document.getElementById("main");
const sections = [...document.querySelectorAll(".masthead nav a")];
let visit = new AbortController();
let statusKnown = askStatus();
let afterOutage = null;
let visits = 0;

function leave() {
  if (visits++) dropAsked();
  visit.abort();
  visit = new AbortController();
  afterOutage = null;
  for (const box of document.querySelectorAll("dialog[open]")) box.close();
  return visit.signal;
}

async function showPage({ moveFocus = true } = {}) {
  const signal = leave();
  const { section, module, params } = route(location.pathname);
  const tab = sections.find((each) => each.pathname === `/ui/${section}`);
  for (const each of sections) each.ariaCurrent = each === tab ? "page" : null;
  const [root, waiting] = [html("div", { class: "page" }), loading()];
  main.replaceChildren(root, waiting);
  if (moveFocus) main.focus({ preventScroll: true });
  try {
    if (!module) throw Object.assign(new Error("there is no page at this address"), { status: 404 });
    const [page] = await Promise.all([load(module), statusKnown]);
    signal.throwIfAborted();
    await page.show(root, { params, query: new URLSearchParams(location.search), signal });
  } catch (error) {
    if (!signal.aborted) root.replaceChildren(...failed(error, tab ?? sections[0]));
  }
  if (signal.aborted) return;
  waiting.remove();
  nameTab();
  if (history.state?.scroll) scrollTo(0, history.state.scroll);
}

function load(module) {
  return import(`./pages/${module}`).catch((error) => {
    throw Object.assign(error, { unloaded: true, status: error instanceof TypeError ? 0 : undefined });
  });
}

function failed(error, tab) {
  if (error.status === 404) {
    const back = html("p", {}, link(tab.pathname, `Go to the ${tab.textContent.toLowerCase()}`));
    const why = "The link may be mistyped, or older than what the service keeps.";
    return [heading("Not found"), empty(sentence(error.message), why, back)];
  }
  // A browser tries a module once for each document.
  const retry = error.unloaded ? () => location.reload() : reload;
  if (error.status === undefined) console.error(error);
  if (isOutage(error)) afterOutage = retry;
  return [heading(tab.textContent), failure(error, retry)];
}

function nameTab() {
  document.title = [main.querySelector("h1")?.textContent, "Berth"].filter(Boolean).join(" · ");
}

function askForToken() {
  if (main.querySelector(".sign-in")) return;
  leave();
  signIn(main, () => {
    statusKnown = askStatus();
    showPage();
  });
  nameTab();
}

function followLink(event) {
  const anchor = event.target.closest?.("a[href]");
  if (
    !anchor ||
    event.defaultPrevented ||
    event.button ||
    event.metaKey ||
    event.ctrlKey ||
    event.shiftKey ||
    event.altKey
  )
    return;
  const url = new URL(anchor.getAttribute("href"), location);
  if (anchor.hasAttribute("download") || anchor.hasAttribute("target") || url.origin !== location.origin) return;
  if (!url.pathname.startsWith("/ui/")) return;
  event.preventDefault();
  if (anchor.getAttribute("href").startsWith("#")) document.getElementById(url.hash.slice(1))?.focus();
  else go(url);
}

addEventListener("click", followLink);
addEventListener("popstate", () => showPage());
addEventListener("berth:navigate", () => showPage());
addEventListener("berth:unauthorised", askForToken);
watchStatus(() => afterOutage?.());
showPage({ moveFocus: false });
