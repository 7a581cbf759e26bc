// What a what-if found. The first scenario is the instance as it is.

import { html, quiet, table } from "berth/dom.js";
import { counted } from "berth/words.js";
import { address, get } from "lib/api.js";
import { number } from "lib/format.js";
import { badge, card, scrolling } from "lib/parts.js";
import { downloads } from "../plan/downloads.js";
import { change } from "../policies/preview.js";

const VERDICTS = {
  beyond_gap: ["proved", "good"],
  within_gap: ["not proved"],
  same: ["level"],
  incomparable: ["not comparable"],
};
const ALONE = { beyond_gap: "proved", within_gap: "not proved", same: "nil", incomparable: "not comparable" };
const CUT_SHORT = "It was stopped early, so some plans had less search than others.";
const DRAWN = ["waiting", "cost", "completion"];

export async function comparisonOf(run, signal) {
  const query = { result: run.result };
  const { scenarios, figures } = await get("/ui/data/whatif", query, signal);
  const [base, ...others] = scenarios;
  const csv = downloads({ CSV: [address("/ui/data/whatif/csv", query), "what-if.csv"] });
  const drawn = figures.filter(({ name }) => DRAWN.includes(name)).map((figure) => bars(figure, scenarios));
  return html(
    "div",
    { class: "compared" },
    card("What is proved", run.state !== "done" && quiet(CUT_SHORT), others.map(verdict)),
    card(
      "",
      html("div", { class: "bar" }, html("h2", {}, "Side by side"), csv),
      base.notes.map((words) => html("p", { class: "notice bad" }, `In the base: ${words}`)),
      html("div", { class: "bars" }, drawn),
      scrolling(sideBySide(figures, scenarios), "Objectives"),
      quiet("Every objective is minimised. Under each figure is its difference from the base."),
    ),
    card("Jobs that fare differently", others.map(jobs)),
  );
}

function bars({ name, unit, values }, scenarios) {
  const most = Math.max(...values) || 1;
  const rows = values.flatMap((value, at) => [
    html("span", { class: "name", title: scenarios[at].name }, scenarios[at].name),
    Object.assign(html("div", { class: at ? "length" : "length base" }), { style: `width: ${(100 * value) / most}%` }),
    html("span", { class: "number" }, number(value)),
  ]);
  const caption = html("figcaption", {}, html("strong", {}, name), html("span", { class: "quiet" }, ` ${unit}`));
  return html("figure", {}, caption, rows);
}

function sideBySide(figures, scenarios) {
  const rows = figures.map(({ name, unit, values }) => [
    name,
    html("span", { class: "quiet" }, unit),
    ...values.map((after, at) => [
      number(after),
      at > 0 && html("span", { class: "difference" }, change({ before: values[0], after })),
    ]),
  ]);
  const numeric = scenarios.map((_, at) => at + 2);
  return table(["Figure", "Unit", ...scenarios.map(({ name }) => name)], rows, numeric);
}

function verdict({ name, verdict, summary, waiting, score, changes, notes }) {
  return html(
    "div",
    { class: "verdict" },
    html("p", {}, html("strong", {}, name), " ", badge(...VERDICTS[verdict])),
    html("p", {}, summary),
    quiet(`By itself, the difference in waiting is ${ALONE[waiting]}; that in score is ${ALONE[score]}.`),
    changes.map((words) => html("div", { class: "quiet" }, html("code", {}, words))),
    notes.map((words) => html("p", { class: "notice bad" }, words)),
  );
}

function jobs({ name, jobs, differing }, at) {
  const summary = [html("strong", {}, name), `: ${differing ? counted(differing, "job") : "none"}`];
  if (!differing) return html("p", { class: "verdict" }, summary);
  return html(
    "details",
    { class: "verdict", ...(at ? {} : { open: "" }) },
    html("summary", {}, summary),
    scrolling(table(["Job", "In the base", "In this scenario"], jobs), `Jobs under ${name}`),
    differing > jobs.length && quiet(`These are the first ${jobs.length}. The run's result has them all.`),
  );
}
