// What becomes of the jobs at a point, and how that differs at another.

import { html, quiet, table } from "berth/dom.js";
import { duration, figure } from "berth/words.js";

const MAX_LISTED = 100;
const UNTOUCHED = { fate: "stays", hours: null, cost: null, late: false, nodes: "" };

// A point that was fetched by itself has `fates` of its own.
export function jobsAt(front, index) {
  const own = front.points[index].fates;
  const [{ jobs, nodes }, at] = own ? [own, 0] : [front, index];
  return jobs.map((job) => {
    const [fate, hours, cost, late] = job.fates[job.fate[at]];
    return { name: job.name, fate, hours, cost, late, nodes: nodes[job.on[at]] };
  });
}

// The largest group comes first.
export function grouped(items, key) {
  const groups = new Map();
  for (const item of items) (groups.get(key(item)) ?? groups.set(key(item), []).get(key(item))).push(item);
  return [...groups].sort((a, b) => b[1].length - a[1].length);
}

export function paired(front, index, other) {
  const [now, before] = [index, other ?? index].map((at) => new Map(jobsAt(front, at).map((job) => [job.name, job])));
  const names = [...new Set([...now.keys(), ...before.keys()])];
  return names.map((name) => ({ name, ...(now.get(name) ?? UNTOUCHED), before: before.get(name) ?? UNTOUCHED }));
}

export const delay = (job) => (job.hours === null || job.before.hours === null ? 0 : job.hours - job.before.hours);

export function jobList(front, state, { jobLink = (name) => name }) {
  const search = html("input", {
    type: "search",
    placeholder: "Find a job",
    "aria-label": "Find a job",
    oninput: () => state.described && draw(),
  });
  const [title, list] = [html("h2"), html("div", { class: "listing" })];
  const element = html("section", { class: "card" }, html("div", { class: "bar" }, title, search), list);

  function draw() {
    const change = (job) => Math.abs(delay(job)) + (job.fate === job.before.fate ? 0 : 1e6);
    const jobs = paired(front, state.chosen, state.other)
      .filter((job) => job.name.toLowerCase().includes(search.value.toLowerCase()))
      .sort((a, b) => change(b) - change(a));
    const against = state.other === null ? "" : `at point ${state.other}`;
    title.textContent = `Jobs at point ${state.chosen}${against && ", those that change most first"}`;
    const rows = jobs.slice(0, MAX_LISTED).map((job) => [jobLink(job.name, state.chosen), ...row(job)]);
    list.replaceChildren(
      rows.length ? table(["job", "where", "nodes", "done in", "cost", against], rows, [3, 4]) : quiet("No such job."),
      jobs.length > MAX_LISTED ? quiet(`… and ${figure(jobs.length - MAX_LISTED)} more. Find one by its name.`) : "",
    );
  }
  return { element, draw };
}

function row(job) {
  const done = ({ hours, late }) => (hours === null ? "" : duration(hours) + (late ? ", late" : ""));
  const cost = ({ cost }) => (cost === null ? "" : figure(cost, 2));
  const told = (each) => [each.fate, done(each), cost(each) && `cost ${cost(each)}`].filter(Boolean).join(", ");
  return [job.fate, job.nodes, done(job), cost(job), told(job) === told(job.before) ? "" : told(job.before)];
}
