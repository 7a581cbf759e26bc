// All the jobs, by what becomes of them or by name. One that is found alone is opened at once.

import { button, html, quiet, table } from "berth/dom.js";
import { figure } from "berth/words.js";
import { card } from "lib/parts.js";

const PAGE = 50;
// In the order in which they call for attention.
export const FATES = {
  waiting: "waiting",
  unrepaired: "unrepaired",
  evicted: "evicted",
  moved: "moved",
  resized: "resized",
  placed: "starting",
  exiting: "exiting",
  running: "running",
};

export function jobList(plan) {
  const groups = Object.keys(FATES)
    .map((fate) => [fate, plan.jobs.filter((job) => job.fate === fate)])
    .filter(([, jobs]) => jobs.length);
  const all = groups.flatMap(([, jobs]) => jobs.sort((a, b) => b.priority - a.priority));
  const kinds = new Map([["", all], ...groups]);
  const tabs = [...kinds].map(([fate, jobs]) => [
    fate,
    button(`${FATES[fate] ?? "all"} ${figure(jobs.length)}`, () => plan.choose({ jobs: fate })),
  ]);
  const named = { "aria-label": "Find a job", placeholder: "Why is it waiting? Type a job's name" };
  const search = html("input", {
    type: "search",
    ...named,
    value: plan.chosen.find,
    oninput: () => find(1),
    onkeydown,
  });
  const [list, count] = [
    html("div", { class: "listed", tabindex: -1 }),
    html("span", { class: "unseen", role: "status" }),
  ];

  function matches(jobs, text) {
    const sought = text.trim().toLowerCase();
    return sought ? jobs.filter((job) => job.name.toLowerCase().includes(sought)) : jobs;
  }
  function find(most) {
    const found = search.value.trim() ? matches(all, search.value) : [];
    const job = found.find(({ name }) => name === search.value.trim()) ?? (found.length <= most ? found[0] : null);
    plan.choose({ find: search.value, jobs: "", job: job?.name ?? "" });
  }
  function onkeydown({ key }) {
    if (key === "Enter") find(Infinity);
  }
  function draw(most = PAGE) {
    const kind = kinds.has(plan.chosen.jobs) ? plan.chosen.jobs : "";
    const jobs = matches(kinds.get(kind), plan.chosen.find);
    for (const [fate, tab] of tabs) tab.ariaPressed = fate === kind;
    count.textContent = `${figure(jobs.length)} found`;
    const more = button(`Show more (${figure(jobs.length - most)} left)`, () => {
      draw(most + 4 * PAGE);
      list.querySelectorAll("tbody tr")[most].querySelector("a").focus();
    });
    const rows = jobs.slice(0, most).map((job) => row(plan, job));
    const none = quiet(all.length ? "No job here has such a name." : "This instance has no jobs.");
    list.replaceChildren(
      rows.length ? table(["job", "is", "where, or why"], rows) : none,
      jobs.length > most ? more : "",
    );
  }
  plan.on(["find", "jobs"], () => (draw(), (list.scrollTop = 0)));
  const bar = html(
    "div",
    { class: "tabs", role: "group", "aria-label": "Which jobs" },
    tabs.map(([, tab]) => tab),
  );
  return card("Jobs", search, bar, count, list);
}

function row(plan, job) {
  const from = job.from.length > 0 && ["from ", plan.nodeLinks(job.from, 1), job.on.length > 0 && " to "];
  const where = html("div", {}, from, plan.nodeLinks(job.on, 1), job.why && html("div", { class: "why" }, job.why));
  return [
    html("div", {}, plan.link("job", job.name), html("div", { class: "quiet" }, job.asks)),
    FATES[job.fate],
    where,
  ];
}
