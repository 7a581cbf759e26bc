// Any two objectives against each other. A box dragged here narrows both.
// Plain SVG, since a charting library takes longer to load than the whole page may take to draw.

import { html, onResize, select, svg } from "berth/dom.js";
import { figure, pointName, rounded, valueOf } from "berth/words.js";

const [TOP, BOTTOM, RIGHT, LETTER, LEAST_DRAG, REACH] = [10, 306, 14, 7, 4, 16]; // pixels
const SIGNS = {
  extreme: "M0-7 7 0 0 7-7 0Z",
  knee: "M0-10 2.9-4 9.5-3.1 4.8 1.5 5.9 8.1 0 5-5.9 8.1-4.8 1.5-9.5-3.1-2.9-4Z",
  current: "M0-15 14 10H-14Z",
  compared: "M-10-10H10V10H-10Z",
  chosen: "M-11 0a11 11 0 1 0 22 0a11 11 0 1 0-22 0",
};

export function scatter(front, state) {
  const chart = svg("svg", { class: "scatter", role: "img", "aria-label": "Scatter plot of the points" });
  const tip = html("div", { class: "hovertext", hidden: "" });
  const names = front.objectives.map(({ name }) => name);
  const pickers = [0, 1].map((at) => select(names, (objective) => state.plot(at, objective)));
  const labels = ["Across ", "Up "].map((words, at) => html("label", {}, words, pickers[at]));
  const bar = html("div", { class: "bar" }, html("h2", {}, "Lower left is better"), labels);
  const scales = [];

  function draw() {
    const [across, up] = state.axes.map((axis) => front.objectives[axis]);
    const y = new Scale(up, BOTTOM, TOP, 36);
    const left = 30 + LETTER * Math.max(...y.ticks.map(([, words]) => words.length));
    const x = new Scale(across, left, Math.max(left + 1, chart.clientWidth - RIGHT), 64);
    scales.splice(0, 2, x, y);
    pickers.forEach((picker, at) => (picker.value = state.axes[at]));
    chart.replaceChildren(grid(x, y), box(state, x, y), dots(state, x, y), ...signs(front, state, x, y));
  }
  listen(chart, tip, scales, state);
  onResize(chart, draw);
  const plot = html("div", { class: "plot" }, chart, tip);
  return { element: html("section", { class: "card" }, bar, plot, key(front)), draw };
}

class Scale {
  constructor(objective, start, end, tickEvery) {
    const [least, most] = [Math.min(...objective.values), Math.max(...objective.values)];
    const margin = 0.06 * (most - least || Math.abs(most) || 1);
    Object.assign(this, { objective, start, end, low: least - margin, span: most - least + 2 * margin });
    const rough = this.span / Math.max(2.5, Math.abs(end - start) / tickEvery);
    const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
    const [first, last] = [Math.ceil(this.low / step), Math.floor((this.low + this.span) / step)];
    const decimals = Math.min(12, Math.max(0, -Math.floor(Math.log10(step))));
    const values = Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step);
    this.ticks = values.map((value) => [this.pixel(value), figure(value, decimals)]);
    this.title = `${objective.name} (${objective.unit})`;
  }

  pixel(value) {
    return this.start + Math.max(0, Math.min(1, (value - this.low) / this.span)) * (this.end - this.start);
  }

  of(index) {
    return this.pixel(this.objective.values[index]);
  }

  value(pixel) {
    return rounded(this.objective, this.low + ((pixel - this.start) / (this.end - this.start)) * this.span);
  }
}

function grid(x, y) {
  return svg(
    "g",
    {},
    x.ticks.flatMap(([at, words]) => [
      svg("line", { x1: at, x2: at, y1: TOP, y2: BOTTOM }),
      svg("text", { x: at, y: BOTTOM + 16 }, words),
    ]),
    y.ticks.flatMap(([at, words]) => [
      svg("line", { x1: x.start, x2: x.end, y1: at, y2: at }),
      svg("text", { x: x.start - 6, y: at, class: "up" }, words),
    ]),
    svg("text", { x: (x.start + x.end) / 2, y: BOTTOM + 37 }, x.title),
    svg("text", { transform: `translate(12 ${(TOP + BOTTOM) / 2}) rotate(-90)` }, y.title),
  );
}

function box({ axes, ranges }, ...scales) {
  if (!axes.some((axis) => ranges[axis])) return "";
  const ends = (axis, at) => (ranges[axis] ?? [-Infinity, Infinity]).map((value) => scales[at].pixel(value));
  const [[left, right], [bottom, top]] = axes.map(ends);
  const [width, height] = [right - left, bottom - top].map((length) => Math.max(0, length));
  return svg("rect", { class: "range", x: left, y: top, width, height });
}

function dots({ all, shown }, x, y) {
  const [inside, r] = [new Set(shown), all.length > 100 ? 3 : 4.5];
  const dot = (index) =>
    inside.has(index)
      ? svg("circle", { class: "point", cx: x.of(index), cy: y.of(index), r })
      : svg("circle", { class: "point out", cx: x.of(index), cy: y.of(index), r: r - 1 });
  const layers = [all.filter((index) => !inside.has(index)), shown].filter((indices) => indices.length);
  const traces = layers.map((indices) => svg("g", { class: "trace" }, indices.map(dot)));
  return svg("g", { class: "scatterlayer" }, traces);
}

const sign = (name, at = [0, 0]) =>
  svg("path", { class: `sign ${name}`, d: SIGNS[name], transform: `translate(${at})` });

const varies = ({ values }) => values.some((value) => value !== values[0]);

function signs(front, state, x, y) {
  const marked = [
    ...front.objectives.filter(varies).map(({ best }) => ["extreme", best]),
    ["knee", front.knee],
    ["current", front.current?.point ?? null],
    ["compared", state.other],
    ["chosen", state.chosen],
  ];
  return marked.filter(([, index]) => index !== null).map(([name, index]) => sign(name, [x.of(index), y.of(index)]));
}

function key(front) {
  const names = Object.keys(SIGNS).filter((name) => name !== "current" || front.current);
  const entry = (name) =>
    html("span", {}, svg("svg", { viewBox: "-16 -16 32 32" }, sign(name)), name.replace("current", "current policy"));
  return html("div", { class: "signs", "aria-hidden": true }, names.map(entry));
}

function listen(chart, tip, scales, state) {
  function place({ clientX, clientY }) {
    const { left, top } = chart.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }
  function nearest(event) {
    const at = place(event);
    const distances = state.all.map((index) => Math.hypot(...scales.map((scale, axis) => scale.of(index) - at[axis])));
    const least = Math.min(...distances);
    return least > REACH ? null : distances.indexOf(least);
  }
  let drag = null;
  chart.onpointerdown = (event) => {
    if (event.button) return;
    drag = { from: place(event), moved: false };
    chart.setPointerCapture(event.pointerId);
  };
  chart.onpointermove = (event) => {
    showTip(tip, state.front, scales, drag ? null : nearest(event));
    if (!drag) return;
    const to = place(event);
    drag.moved ||= Math.hypot(to[0] - drag.from[0], to[1] - drag.from[1]) > LEAST_DRAG;
    if (!drag.moved) return;
    const [x, y] = scales.map((scale, at) => [scale.value(drag.from[at]), scale.value(to[at])].sort((a, b) => a - b));
    state.narrow(Object.assign([...state.ranges], { [state.axes[0]]: x, [state.axes[1]]: y }));
  };
  chart.onpointerup = (event) => {
    if (drag && !drag.moved && nearest(event) !== null) state.choose(nearest(event), event.shiftKey);
  };
  chart.onlostpointercapture = () => (drag = null);
  chart.onpointerleave = () => (tip.hidden = true);
}

function showTip(tip, front, [x, y], index) {
  tip.hidden = index === null;
  if (tip.hidden) return;
  const lines = front.objectives.map((each) => `${each.name} ${valueOf(each, index)}`);
  tip.textContent = [pointName(front, index), ...lines].join("\n");
  const beside = x.of(index) > x.end / 2 ? -tip.offsetWidth - REACH : REACH;
  Object.assign(tip.style, { left: `${Math.max(0, x.of(index) + beside)}px`, top: `${y.of(index) - REACH}px` });
}
