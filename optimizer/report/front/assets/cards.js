// The chosen point: what it does, what changes against another, and how to act on it.

import { copyable, html, quiet, select, table } from "berth/dom.js";
import { delay, grouped, jobsAt, paired } from "berth/jobs.js";
import { counted, figure, pointName, some, valueOf } from "berth/words.js";

const MAX_GROUPS = 8;
const NOTICED_HOURS = 1 / 3600;
const LESS_AND_MORE = {
  cost: ["cheaper", "dearer"],
  completion: ["hours sooner in all", "hours later in all"],
};

export function card(fill) {
  const element = html("section", { class: "card" });
  const controls = () => [...element.querySelectorAll("a, button, summary, [tabindex]")];
  // The focus stays on the same control, or the next key would go nowhere.
  function draw() {
    const focused = controls().indexOf(document.activeElement);
    element.replaceChildren(...fill().flat().filter(Boolean));
    controls()[focused]?.focus({ preventScroll: true });
  }
  return { element, draw };
}

export const heading = (words) => html("div", { class: "bar" }, html("h2", {}, words));

export const outcome = (front, state) =>
  card(() => {
    const { chosen } = state;
    const figures = front.objectives.map((each) => [each.name, valueOf(each, chosen), aboveBest(each, chosen)]);
    const groups = grouped(jobsAt(front, chosen), (job) => job.fate).map(([fate, jobs]) => {
      const [late, cost] = ["late", "cost"].map((key) => jobs.reduce((sum, job) => sum + job[key], 0));
      return [fate, figure(jobs.length), late ? figure(late) : "", cost ? figure(cost, 2) : ""];
    });
    return [
      heading(`What ${pointName(front, chosen)} does`),
      html("p", {}, front.points[chosen].outcome),
      table(["objective", "value", "above the least"], figures, [1, 2]),
      groups.length > 0 && table(["where", "jobs", "late", "their cost"], groups, [1, 2, 3]),
    ];
  });

function aboveBest({ values, best, decimals }, index) {
  const above = values[index] - values[best];
  if (above <= 0) return "the least";
  return `+${figure(above, decimals)}${values[best] > 0 ? ` (${figure((100 * above) / values[best], 1)}%)` : ""}`;
}

export function difference(front, state) {
  const picker = select(
    state.all.map((index) => pointName(front, index)),
    (index) => state.choose(index, true),
  );
  const bar = html("label", { class: "bar" }, html("h2", {}, "What changes against"), picker);
  const body = html("div", { "aria-live": "polite" });

  function draw() {
    const { chosen, other } = state;
    picker.value = other ?? chosen;
    state.all.forEach((index) => (picker.options[index].disabled = index === chosen));
    if (other === null) return body.replaceChildren(quiet("There is no other point."));
    const jobs = paired(front, chosen, other);
    const traded = front.objectives.map((objective) => trade(objective, chosen, other)).filter(Boolean);
    const summary = html("p", { class: "difference" }, `${traded.join("; ")}.`);
    body.replaceChildren(summary, timing(jobs), ...spot(jobs), ...moves(jobs));
  }
  return { element: html("section", { class: "card" }, bar, body), draw };
}

function trade({ name, values, decimals }, chosen, other) {
  const change = values[chosen] - values[other];
  const [less, more] = LESS_AND_MORE[name] ?? [`better in ${name}`, `worse in ${name}`];
  const amount =
    Math.abs(change) < 10 ** -decimals ? Math.abs(change).toPrecision(1) : figure(Math.abs(change), decimals);
  return change && `${amount} ${change < 0 ? less : more}`;
}

function timing(jobs) {
  const kinds = [
    ["later", (job) => delay(job) > NOTICED_HOURS],
    ["sooner", (job) => delay(job) < -NOTICED_HOURS],
    ["newly past a deadline", (job) => job.late && !job.before.late],
    ["now on time", (job) => job.hours !== null && !job.late && job.before.late],
  ];
  const counts = kinds.map(([words, test]) => [jobs.filter(test).length, words]).filter(([count]) => count);
  const clauses = counts.map(([count, words]) => `${counted(count, "job")} ${words}`);
  return clauses.length ? html("p", {}, `${clauses.join("; ")}.`) : "";
}

function spot(jobs) {
  const onSpot = ({ fate }) => fate.startsWith("spot ");
  const ways = [
    ["To spot", (job) => onSpot(job) && !onSpot(job.before)],
    ["Off spot", (job) => !onSpot(job) && onSpot(job.before)],
  ];
  return ways.map(([way, test]) => {
    const names = jobs.filter(test).map((job) => job.name);
    return names.length ? html("p", {}, `${way}, ${counted(names.length, "job")}: ${some(names, 4)}`) : "";
  });
}

function moves(jobs) {
  const moved = jobs.filter((job) => job.fate !== job.before.fate);
  const groups = grouped(moved, (job) => `${job.before.fate} → ${job.fate}`);
  const rows = groups.slice(0, MAX_GROUPS).map(([move, group]) => [
    move,
    figure(group.length),
    some(
      group.map((job) => job.name),
      2,
    ),
  ]);
  const hidden = groups.slice(MAX_GROUPS).flatMap(([, group]) => group).length;
  const shuffled = jobs.filter((job) => job.fate === job.before.fate && job.nodes !== job.before.nodes).length;
  return [
    rows.length ? table(["change", "jobs", "which"], rows, [1]) : "",
    hidden ? quiet(`… and ${counted(hidden, "more job")}.`) : "",
    shuffled ? quiet(`${counted(shuffled, "job")} on other nodes with the same hardware.`) : "",
  ];
}

export const adoption = (front, state) =>
  card(() => {
    const command = (flags) => front.command && copyable(`${front.command} --pick ${state.chosen} ${flags}`);
    return [
      heading("Take it out as a plan"),
      command("--output plan.json") ||
        quiet(
          "This front was not saved. Run berth pareto again with --output front.json, and its page has the command.",
        ),
      html("h3", {}, "Make the same trade in later epochs"),
      html("p", {}, front.points[state.chosen].trade),
      command("--adopt policy.yaml"),
      quiet("Solve each epoch with --policy policy.yaml, which holds:"),
      copyable(front.points[state.chosen].policy),
    ];
  });
