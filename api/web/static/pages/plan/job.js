// One job: what the plan says of it at once, and on request what solving again finds.

import { html, quiet, table } from "berth/dom.js";
import { figure, some } from "berth/words.js";
import { send } from "lib/api.js";
import { badge, primary } from "lib/parts.js";
import { failure, loading } from "lib/states.js";
import { FATES } from "./jobs.js";
import { panel } from "./panel.js";

const MAX_NODES = 24;
const QUESTIONS = {
  waiting: "What would start it?",
  unrepaired: "What would repair it?",
  evicted: "What would keep it running?",
  placed: "Why there?",
  moved: "What if it stayed?",
  resized: "What if it kept its size?",
};

export function jobPanel(plan) {
  let asking = new AbortController();
  const answers = new Map();
  plan.on(["job"], () => (asking.abort(), (asking = new AbortController())));

  function question({ name, fate }) {
    const place = html("div", { tabindex: -1, class: "answer" });
    async function ask() {
      const signal = AbortSignal.any([plan.signal, asking.signal]);
      place.replaceChildren(loading("Trying changes, and solving again with each…"));
      place.focus({ preventScroll: true });
      try {
        answers.set(
          name,
          await send("POST", "/ui/data/plan/explanation", undefined, { ...plan.source, job: name }, signal),
        );
        place.replaceChildren(answer(answers.get(name)));
      } catch (error) {
        place.replaceChildren(failure(error, ask));
      }
    }
    place.append(answers.has(name) ? answer(answers.get(name)) : primary(QUESTIONS[fate], ask));
    return place;
  }

  const nodes = (words, some) => some.length > 0 && html("p", {}, words, plan.nodeLinks(some, MAX_NODES));
  return panel(plan, "job", (job) => [
    [job.name, " ", badge(FATES[job.fate], job.code || job.fate === "evicted" ? "bad" : "")],
    quiet(`${job.asks}, priority ${job.priority}`),
    job.why && html("p", { class: "reason" }, job.why, " ", job.code && html("code", { class: "quiet" }, job.code)),
    nodes("Was on ", job.from),
    nodes("On ", job.on),
    job.fate in QUESTIONS && question(job),
  ]);
}

function answer({ summary, reason, remedies, runner_up: other, complete }) {
  const found = remedies.length > 0 && [
    html("h3", {}, "Any one of these would run it"),
    html(
      "ul",
      {},
      remedies.map((words) => html("li", {}, words)),
    ),
    quiet("Each was confirmed by solving again."),
  ];
  return html(
    "div",
    {},
    found || html("p", {}, reason ? "None of the changes tried would run it." : summary),
    other && alternative(other),
    !complete &&
      quiet("Time ran out before everything was tried. For longer, download the files and run berth explain."),
  );
}

function alternative({ message, tiers, score, objectives, affects }) {
  const ranked = tiers.map((tier) => [`tier: ${tier.objective} at priority ${tier.priority}`, tier.difference]);
  const signed = ([name, change]) => [name, `${change < 0 ? "−" : "+"}${figure(Math.abs(change), 2)}`];
  return [
    html("p", {}, message),
    table(
      ["against this plan", "above 0 is worse"],
      [...ranked, ["score", score], ...Object.entries(objectives)].map(signed),
      [1],
    ),
    affects.length > 0 && quiet(`It would also change the fate of ${some(affects, 5)}`),
  ];
}
