// One run: its progress while it lasts, and then the way to what it made.

import { button, html } from "berth/dom.js";
import { duration, figure } from "berth/words.js";
import { download, get } from "lib/api.js";
import { sentence, when } from "lib/format.js";
import { badge, card, heading, link } from "lib/parts.js";
import { go, linkTo, reload } from "lib/router.js";
import { follow, hasEnded } from "lib/runs.js";
import { failure } from "lib/states.js";
import { previewOf } from "./policies/preview.js";
import { comparisonOf } from "./whatif/result.js";

const KINDS = { solve: "Solve", pareto: "Front", preview: "Policy preview", whatif: "What-if" };
const STATES = {
  queued: ["○", ""],
  running: ["◐", "good"],
  done: ["✓", "good"],
  cancelled: ["■", ""],
  failed: ["✕", "bad"],
  interrupted: ["!", "bad"],
};

export const kindName = ({ kind }) => KINDS[kind] ?? kind;
export const runName = (run) => run.label || `${kindName(run)} ${run.id.slice(-6)}`;

export function stateBadge({ state }) {
  const [sign, tone] = STATES[state];
  return badge([html("span", { "aria-hidden": "true" }, `${sign} `), state], tone);
}

export function took({ started, ended, state }) {
  if (!started || !ended || state === "interrupted") return "";
  const seconds = (new Date(ended) - new Date(started)) / 1000;
  return seconds < 120 ? `${figure(seconds, 1)} s` : duration(seconds / 3600);
}

// The page of what it made, if that has one.
export function resultOf({ id, kind, entry, result }) {
  if (kind === "whatif" && result) return { noun: "comparison", href: linkTo("runs", id), here: true };
  if (!entry) return null;
  if (kind === "solve") return { noun: "plan", href: linkTo("epochs", entry) };
  if (kind === "pareto") return { noun: "front", href: linkTo("fronts", result) };
  return null;
}

export async function show(root, { params, query, signal }) {
  const run = await get(`/v1/runs/${encodeURIComponent(params.id)}`, {}, signal).catch((error) => {
    throw error.status === 422 ? { status: 404, message: "no run has such an id" } : error;
  });
  // A run that was just started may be done before its page first asks.
  if (query.get("then") === "result" && run.state === "done" && resultOf(run)) return moveOn(run);
  const now = html("div");
  root.append(heading(runName(run)), card(hasEnded(run) ? "Outcome" : "Progress", now), card("Details", details(run)));
  if (run.kind === "preview" && run.result) now.append(previewOf(await get(`/v1/runs/${run.id}/result`, {}, signal)));
  if (run.kind === "whatif" && run.result) root.lastChild.before(await comparisonOf(run, signal));
  if (hasEnded(run)) return now.prepend(...outcome(run));
  follow(run, now, signal).then(moveOn, (error) => signal.aborted || now.replaceChildren(failure(error, reload)));
}

// The result takes this page's place in the history, so that Back leads to where the run was started.
function moveOn(run) {
  if (run.state === "done" && resultOf(run)) go(resultOf(run).href, { replace: true });
  else reload();
}

function outcome(run) {
  const words = {
    done: "It has finished.",
    cancelled: run.result
      ? "It was cancelled, and the best found by then is kept."
      : "It was cancelled before it had a result.",
    failed: sentence(run.error ?? "It failed."),
    interrupted: "The service stopped while this was under way. Start it again.",
  }[run.state];
  const [page, trouble] = [resultOf(run), html("div")];
  const save = () => download(`/v1/runs/${run.id}/result`).catch((error) => trouble.replaceChildren(failure(error)));
  const actions = html(
    "p",
    { class: "actions" },
    page && !page.here && html("a", { class: "button primary", href: page.href }, `Open the ${page.noun}`),
    run.result && button(run.state === "failed" ? "Download the nearest plan" : "Download the result", save),
  );
  return [html("p", { class: "ending" }, stateBadge(run), " ", words), actions, trouble];
}

function details(run) {
  const settings = Object.entries(run.settings).filter(([, value]) => value != null && value !== "");
  const pairs = [
    ["kind", kindName(run)],
    ["asked", [when(run.created), ` by ${run.by}`]],
    ["took", took(run)],
    ...settings.map(([name, value]) => [name.replaceAll("_", " "), settingWords(name, value)]),
    ["warnings", run.warnings?.length > 0 && run.warnings.map((warning) => html("div", {}, warning))],
    ["instance", run.instance && html("code", {}, run.instance)],
    ["id", html("code", {}, run.id)],
  ];
  const lines = pairs
    .filter(([, value]) => value)
    .flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]);
  return html("dl", { class: "details" }, lines);
}

function settingWords(name, value) {
  if (name === "time_limit") return `${value} s`;
  if (name === "epoch") return link(linkTo("epochs", value), value);
  if (name === "scenarios") return value.map((each) => html("div", {}, each));
  if (name === "objectives") return String(value).replaceAll(",", ", ");
  if (typeof value === "object") return html("code", {}, JSON.stringify(value));
  return String(value);
}
