// The view of a front: `showFront(element, data)`, where `data` is what view.py gives. It needs Plotly and view.css.

import { adoption, difference, outcome } from "berth/cards.js";
import { button, html, quiet, select } from "berth/dom.js";
import { jobList } from "berth/jobs.js";
import { parallel } from "berth/parallel.js";
import { scatter } from "berth/scatter.js";
import { counted, figure, pointName, valueOf } from "berth/words.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

export function showFront(root, front) {
  const state = new State(front);
  const parts = [scatter, parallel, chooser, outcome, difference, adoption, jobList].map((part) => part(front, state));
  const cards = parts.map((part) => part.element);
  root.classList.add("front");
  root.replaceChildren(
    html("h1", {}, front.headline),
    html("p", {}, front.proof, " ", html("span", { class: "quiet" }, front.origin)),
    html("div", { class: "cards" }, cards.slice(0, 2)),
    cards[2],
    html("div", { class: "cards" }, cards.slice(3, 6)),
    cards[6],
  );
  root.tabIndex = -1;
  root.onkeydown = (event) => {
    if (event.target.matches("input, select") || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in STEPS) state.step(STEPS[event.key]);
    if (event.key === "Escape") state.narrow([]);
  };
  let described; // narrowing changes the charts alone, and must keep up with a drag
  state.onChange = () => {
    const pair = `${state.chosen} ${state.other}`;
    parts.slice(0, pair === described ? 3 : undefined).forEach((part) => part.draw());
    described = pair;
  };
  state.onChange();
  root.focus({ preventScroll: true });
}

class State {
  constructor(front) {
    this.front = front;
    this.all = front.points.map((_, index) => index);
    this.chosen = front.picked ?? front.knee;
    this.pinned = null; // the point to compare with, once the reader names one
    this.ranges = []; // by objective: [least, most], or nothing
    this.shown = this.all;
  }

  get other() {
    const { knee, objectives } = this.front;
    const candidates = [this.pinned, knee, ...objectives.map((objective) => objective.best), 0, 1];
    return candidates.find((index) => index !== this.chosen && this.front.points[index]) ?? null;
  }

  choose(index, asOther = false) {
    this[asOther ? "pinned" : "chosen"] = index;
    this.onChange();
  }

  neighbour(direction) {
    if (direction > 0) return this.shown.find((index) => index > this.chosen);
    return this.shown.findLast((index) => index < this.chosen);
  }

  step(direction) {
    this.choose(this.neighbour(direction) ?? this.chosen);
  }

  narrow(ranges) {
    const within = (range, value) => !range || (range[0] <= value && value <= range[1]);
    this.ranges = ranges;
    this.shown = this.all.filter((index) =>
      this.front.objectives.every((objective, axis) => within(ranges[axis], objective.values[index])),
    );
    this.onChange();
  }

  narrowOne(axis, range) {
    this.narrow(Object.assign([...this.ranges], { [axis]: range }));
  }
}

function chooser(front, state) {
  const describe = (index) =>
    `${pointName(front, index)}: ${front.objectives.map((objective) => valueOf(objective, index)).join(" · ")}`;
  const list = select(state.all.map(describe), (index) => state.choose(index));
  const steps = [button("← Previous", () => state.step(-1)), button("Next →", () => state.step(1))];
  const marked = [
    ["Knee: best compromise", front.knee],
    ...front.objectives.map(({ name, best }) => [`Least ${name}`, best]),
  ];
  const shortcuts = marked.map(([words, index]) => button(words, () => state.choose(index)));
  const count = html("span", { role: "status" });
  const clear = button("Show all", () => state.narrow([]));
  const element = html(
    "section",
    { class: "card" },
    html("div", { class: "bar" }, html("label", {}, "Choose ", list), steps, shortcuts, count, clear),
    quiet("Click a point or a line, or press ← and →. Shift-click to compare with it. Drag on a chart to narrow."),
  );
  function draw() {
    const narrowed = state.ranges.some(Boolean);
    const shown = new Set(state.shown);
    list.value = state.chosen;
    state.all.forEach((index) => (list.options[index].hidden = !shown.has(index) && index !== state.chosen));
    shortcuts.forEach((shortcut, at) => shortcut.setAttribute("aria-pressed", marked[at][1] === state.chosen));
    count.textContent = narrowed ? `${figure(shown.size)} of ${counted(state.all.length, "point")} in range` : "";
    clear.hidden = !narrowed;
  }
  return { element, draw };
}
