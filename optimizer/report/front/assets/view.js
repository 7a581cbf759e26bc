// The view of a front: `showFront(element, data)`, where `data` is what view.py gives. It needs view.css.

import { adoption, difference, outcome } from "berth/cards.js";
import { button, html, quiet, select } from "berth/dom.js";
import { jobList } from "berth/jobs.js";
import { parallel } from "berth/parallel.js";
import { scatter } from "berth/scatter.js";
import { State } from "berth/state.js";
import { counted, figure, pointName, valueOf } from "berth/words.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

// A page that has a service behind it gives `host`, with any of:
//   start, onChange(state)   the state to begin with, and what to do with each new one
//   load(indices)            resolves once those points have their details; failed(error, retry) shows why it did not
//   header, action, jobLink  its own heading, its own card in place of the commands, and a link for a job's name
// It resolves once all is drawn. `data.current`, if there is one, is the {point, name, how} of the policy in force.
export async function showFront(root, front, host = {}) {
  if (front.current) front.points[front.current.point].marks.push("current policy");
  const state = new State(front, host.start);
  const make = (part) => part(front, state, host);
  const charts = [scatter, parallel, chooser].map(make);
  const details = [outcome, difference, host.action ?? adoption, jobList].map(make);
  const [top, cards] = [charts, details].map((parts) => parts.map((part) => part.element));
  const described = html("div", { class: "described" }, html("div", { class: "cards" }, cards.slice(0, 3)), cards[3]);
  const trouble = html("div");
  root.classList.add("front");
  root.replaceChildren(
    host.header ?? html("h1", {}, front.headline),
    html("p", {}, front.proof, " ", html("span", { class: "quiet" }, front.origin)),
    html("div", { class: "cards" }, top.slice(0, 2)),
    top[2],
    trouble,
    described,
  );
  listenForKeys(root, state);

  let asked; // narrowing changes the charts alone, and must keep up with a drag
  async function describe() {
    const mine = (asked = { pair: state.pair });
    described.setAttribute("aria-busy", true);
    described.hidden = false;
    trouble.replaceChildren();
    try {
      await host.load?.([state.chosen, state.other].filter((index) => index !== null));
    } catch (error) {
      if (mine !== asked) return;
      described.hidden = true;
      return trouble.replaceChildren(host.failed(error, describe));
    }
    if (mine !== asked) return;
    state.describedPair = mine.pair;
    details.forEach((part) => part.draw());
    described.setAttribute("aria-busy", false);
  }
  state.onChange = () => {
    charts.forEach((part) => part.draw());
    host.onChange?.(state);
    if (state.pair !== asked.pair) describe();
  };
  const whole = describe();
  // The details are asked for now, and made while the charts are drawn.
  if (host.load) await new Promise((resume) => setTimeout(resume));
  root.focus({ preventScroll: true });
  state.onChange();
  await whole;
}

function listenForKeys(root, state) {
  root.tabIndex = -1;
  root.onkeydown = (event) => {
    if (event.target.matches("input, select") || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in STEPS) state.step(STEPS[event.key]);
    if (event.key === "Escape") state.narrow([]);
  };
}

function chooser(front, state) {
  const describe = (index) =>
    `${pointName(front, index)}: ${front.objectives.map((objective) => valueOf(objective, index)).join(" · ")}`;
  const list = select(state.all.map(describe), (index) => state.choose(index));
  const steps = [button("← Previous", () => state.step(-1)), button("Next →", () => state.step(1))];
  const marked = [
    ["Knee: best compromise", front.knee],
    ...(front.current ? [["Current policy", front.current.point]] : []),
    ...front.objectives.map(({ name, best }) => [`Least ${name}`, best]),
  ];
  const shortcuts = marked.map(([words, index]) => button(words, () => state.choose(index)));
  const count = html("span", { role: "status" });
  const clear = button("Show all", () => state.narrow([]));
  const best = button("Best within limits", () => state.choose(state.compromise));
  const outside = html("span", { class: "outside" });
  const element = html(
    "section",
    { class: "card" },
    html("div", { class: "bar" }, html("label", {}, "Choose ", list), steps, shortcuts),
    html("div", { class: "bar narrowed" }, count, outside, best, clear),
    quiet("Click a point or a line, or press ← and →. Shift-click to compare with it. Drag on a chart to set limits."),
    front.current && quiet(`The current policy is ${front.current.name}. ${front.current.how}`),
  );
  function draw() {
    const narrowed = state.ranges.some(Boolean);
    const shown = new Set(state.shown);
    list.value = state.chosen;
    state.all.forEach((index) => (list.options[index].hidden = !shown.has(index) && index !== state.chosen));
    shortcuts.forEach((shortcut, at) => shortcut.setAttribute("aria-pressed", marked[at][1] === state.chosen));
    count.textContent = narrowed ? `${figure(shown.size)} of ${counted(state.all.length, "point")} in range` : "";
    outside.textContent = shown.has(state.chosen) ? "" : `Point ${state.chosen} is outside the limits.`;
    if (!narrowed && [clear, best].includes(document.activeElement)) steps[1].focus({ preventScroll: true });
    clear.hidden = !narrowed;
    best.hidden = !narrowed || !shown.size;
  }
  return { element, draw };
}
