// All the objectives side by side, a line for each point.

import { html, onResize, svg } from "berth/dom.js";
import { figure, pointName, rounded, valueOf } from "berth/words.js";

const [TOP, BOTTOM, GRIP, LEAST_DRAG] = [62, 294, 28, 4]; // pixels
const UNIT_LETTER = 6;
const OPEN = [-Infinity, Infinity];
const SLIDES = { ArrowUp: 0.05, ArrowDown: -0.05 }; // of the axis

export function parallel(front, state) {
  const chart = svg("svg", { class: "parallel", role: "img", "aria-label": "Parallel coordinates of the points" });
  chart.style.setProperty("--density", Math.max(0.2, Math.min(0.7, 4 / Math.sqrt(state.all.length))));
  const axes = front.objectives.map((objective, at) => new Axis(objective, at, front.objectives.length));
  const limits = axes.map((axis) => [1, 0].map((end) => limitInput(axis, end, state)));
  listenForDrags(chart, axes, state);

  function line(index, kind) {
    const points = axes.map((axis) => `${axis.x},${axis.y(axis.objective.values[index])}`).join(" ");
    const onclick = (event) => state.choose(index, event.shiftKey);
    return svg("polyline", { points, class: kind, onclick }, svg("title", {}, pointName(front, index)));
  }

  function draw() {
    const shown = new Set(state.shown);
    axes.forEach((axis) => axis.fit(chart.clientWidth));
    chart.replaceChildren(
      ...state.all.filter((index) => !shown.has(index)).map((index) => line(index, "out")),
      ...state.shown.map((index) => line(index, "")),
      ...(front.current ? [line(front.current.point, "current")] : []),
      ...(state.other === null ? [] : [line(state.other, "other")]),
      line(state.chosen, "chosen"),
      ...axes.map((axis) => axis.drawn(state.ranges[axis.at], state.chosen)),
    );
    limits.flat().forEach((limit) => limit.draw());
    key.textContent = `thick: chosen; dashed: compared${front.current ? "; dotted: current policy" : ""}`;
  }
  onResize(chart, draw);
  const key = html("span", { class: "quiet" });
  const bar = html("div", { class: "bar" }, html("h2", {}, "Each line is a point"), key);
  const columns = limits.map((ends) => html("div", {}, ...ends.map((limit) => limit.input)));
  return { element: html("section", { class: "card" }, bar, chart, html("div", { class: "limits" }, columns)), draw };
}

class Axis {
  constructor(objective, at, count) {
    Object.assign(this, { objective, at, count });
    [this.least, this.most] = [Math.min(...objective.values), Math.max(...objective.values)];
  }

  fit(width) {
    this.room = width / this.count;
    this.x = (this.at + 0.5) * this.room;
  }

  y(value) {
    const part = (value - this.least) / (this.most - this.least || 1);
    return BOTTOM - Math.max(0, Math.min(1, part)) * (BOTTOM - TOP);
  }

  value(y) {
    return this.least + ((BOTTOM - y) / (BOTTOM - TOP)) * (this.most - this.least || 1);
  }

  drawn(range, chosen) {
    const { x, objective } = this;
    const label = (y, words, kind = "") => svg("text", { x: kind === "value" ? x + 8 : x, y, class: kind }, words);
    const band = (kind, width, top, bottom) =>
      svg("rect", { class: kind, x: x - width / 2, width, y: top, height: bottom - top, "data-axis": this.at });
    const value = objective.values[chosen];
    return svg(
      "g",
      {},
      svg("line", { x1: x, x2: x, y1: TOP, y2: BOTTOM }),
      label(14, objective.name, "name"),
      wrapped(objective.unit, this.room / UNIT_LETTER).map((words, row) => label(27 + 12 * row, words, "unit")),
      label(TOP - 7, figure(this.most, objective.decimals)),
      label(BOTTOM + 17, figure(this.least, objective.decimals)),
      range && band("range", 14, this.y(range[1]), this.y(range[0])),
      this.least < value &&
        value < this.most &&
        label(Math.max(TOP + 10, this.y(value) - 6), valueOf(objective, chosen), "value"),
      band("grip", GRIP, TOP - 16, BOTTOM + 20),
    );
  }
}

function wrapped(words, letters) {
  const cut = words.length <= letters ? -1 : words.lastIndexOf(" ", words.length / 2 + 3);
  return cut < 0 ? [words] : [words.slice(0, cut), words.slice(cut + 1)];
}

// `end` is 0 for the lower limit and 1 for the upper. ↑ and ↓ slide it along the axis.
function limitInput({ objective, at, least, most }, end, state) {
  const words = ["at least", "at most"][end];
  function set(value) {
    const range = Object.assign([...(state.ranges[at] ?? OPEN)], { [end]: value });
    state.narrowOne(at, range.some(Number.isFinite) ? range : null);
  }
  function onkeydown(event) {
    if (!(event.key in SLIDES)) return;
    event.preventDefault();
    const from = input.value === "" ? [least, most][end] : Number(input.value);
    set(rounded(objective, from + SLIDES[event.key] * (most - least || 1)));
    input.value = state.ranges[at][end];
  }
  const oninput = () => set(input.value === "" ? OPEN[end] : Number(input.value));
  const named = { placeholder: words, title: words, "aria-label": `${objective.name} ${words}` };
  const input = html("input", { type: "number", step: "any", oninput, onkeydown, ...named });
  function draw() {
    const value = state.ranges[at]?.[end];
    if (input !== document.activeElement) input.value = Number.isFinite(value) ? value : "";
  }
  return { input, draw };
}

// A drag along an axis narrows it, and a click on it frees it again.
function listenForDrags(chart, axes, state) {
  const height = (event) => event.clientY - chart.getBoundingClientRect().top;
  chart.onpointerdown = (down) => {
    const axis = axes[down.target.dataset.axis];
    if (!axis) return;
    const follow = (event) => {
      const ends = [height(down), height(event)].sort((a, b) => b - a);
      const range = ends.map((y) => rounded(axis.objective, axis.value(y)));
      state.narrowOne(axis.at, ends[0] - ends[1] < LEAST_DRAG ? null : range);
    };
    chart.setPointerCapture(down.pointerId);
    chart.onpointermove = chart.onpointerup = follow;
    chart.onlostpointercapture = () => (chart.onpointermove = chart.onpointerup = null);
  };
}
