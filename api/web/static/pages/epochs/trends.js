// Cost, waiting and gap, epoch by epoch. Pointing at an epoch in one chart reads it in all, and marks its row.

import { html, svg } from "berth/dom.js";
import { counted, figure } from "berth/words.js";
import { gapWords, moment } from "lib/format.js";
import { go, linkTo } from "lib/router.js";

// The bound of an optimal plan is widened for rounding, which is no gap.
const gapOf = ({ status, gap }) => (status === "optimal" ? 0 : gap);

const MEASURES = [
  { name: "Cost", unit: "of the plan", of: ({ objectives }) => objectives.cost ?? 0, words: (cost) => figure(cost, 2) },
  { name: "Waiting", unit: "jobs", of: ({ waiting }) => waiting, words: figure, leastStep: 1 },
  { name: "Gap", unit: "to the best, at most", of: gapOf, words: gapWords, style: "percent" },
];
const [HEIGHT, TOP, BOTTOM, LEFT, RIGHT] = [140, 10, 22, 46, 10];
const MOST_DOTS = 60;

export const epochName = ({ label, id }) => label || `Epoch ${id.slice(-6)}`;

// Gives the function that draws a list of epochs, newest first.
export function trends(root, signal) {
  const state = { epochs: [], pointed: null, at: 0, point };
  const charts = MEASURES.map((measure) => chart(measure, state, signal));

  function point(epoch) {
    state.pointed = epoch;
    const at = state.epochs.findIndex(({ id }) => id === epoch?.id);
    state.at = at < 0 ? state.epochs.length - 1 : at;
    for (const each of charts) each.mark();
    root.querySelector("tr.marked")?.classList.remove("marked");
    if (epoch) root.querySelector(`tr[data-id="${CSS.escape(epoch.id)}"]`)?.classList.add("marked");
  }

  return (element, epochs) => {
    if (!element.firstChild)
      element.append(
        html(
          "div",
          { class: "cards trends" },
          charts.map((each) => each.element),
        ),
      );
    state.epochs = epochs.toReversed();
    point(state.pointed);
    for (const each of charts) each.draw();
  };
}

function chart(measure, state, signal) {
  const [value, which] = [html("strong"), html("p", { class: "quiet which" })];
  const cursor = svg("g", { class: "cursor" });
  const open = () => go(linkTo("epochs", state.epochs[state.at].id));
  const plot = svg("svg", {
    height: HEIGHT,
    tabindex: 0,
    role: "slider",
    "aria-label": `${measure.name} by epoch. The arrow keys choose one, and Enter opens it.`,
    onpointermove: pointAt,
    onpointerleave: () => state.point(null),
    onblur: () => state.point(null),
    onclick: (event) => open(pointAt(event)),
    onkeydown,
  });
  let scale;

  function pointAt({ clientX }) {
    const share = (clientX - plot.getBoundingClientRect().left - LEFT) / (scale.width - LEFT - RIGHT);
    step(Math.round(share * (state.epochs.length - 1)));
  }

  const step = (to) => state.point(state.epochs[Math.max(0, Math.min(state.epochs.length - 1, to))]);

  function onkeydown(event) {
    const to = { ArrowLeft: state.at - 1, ArrowRight: state.at + 1, Home: 0, End: Infinity }[event.key];
    if (event.key === "Enter") open();
    if (to === undefined || event.altKey) return;
    event.preventDefault();
    step(to);
  }

  function mark() {
    const epoch = state.epochs[state.at];
    const found = measure.of(epoch.outcome);
    value.textContent = measure.words(found);
    which.textContent = `${epochName(epoch)}, ${moment(epoch.created)}`;
    const spoken = `${value.textContent}: ${which.textContent}`;
    Object.assign(plot, { ariaValueMax: state.epochs.length - 1, ariaValueNow: state.at, ariaValueText: spoken });
    if (!scale) return;
    const x = scale.x(state.at);
    cursor.replaceChildren(svg("line", { x1: x, x2: x, y1: TOP, y2: HEIGHT - BOTTOM }));
    if (found != null) cursor.append(svg("circle", { cx: x, cy: scale.y(found), r: 5 }));
  }

  function draw() {
    if (!state.epochs.length || !plot.clientWidth) return;
    const values = state.epochs.map(({ outcome }) => measure.of(outcome));
    scale = scaled(values, plot.clientWidth, measure.leastStep);
    plot.replaceChildren(...axes(scale, state.epochs, measure.style), ...series(scale, values), cursor);
    mark();
  }

  const resizing = new ResizeObserver(draw);
  const title = html("h2", {}, measure.name, " ", html("span", { class: "quiet" }, measure.unit));
  const element = html("section", { class: "card" }, html("div", { class: "bar" }, title, value), which, plot);
  resizing.observe(element);
  signal.addEventListener("abort", () => resizing.disconnect());
  return { element, draw, mark };
}

// From zero to a round number. Epochs stand evenly, since they come in bursts.
function scaled(values, width, leastStep = 1e-4) {
  const most = Math.max(...values, 0) || 100 * Math.min(leastStep, 0.01);
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const step = Math.max(leastStep, [1, 2, 5, 10].find((times) => times * power * 4 >= most) * power);
  const ticks = Array.from({ length: Math.ceil(most / step) + 1 }, (_, at) => at * step);
  return {
    width,
    ticks,
    x: (at) => LEFT + (width - LEFT - RIGHT) * (values.length > 1 ? at / (values.length - 1) : 0.5),
    y: (value) => HEIGHT - BOTTOM - ((HEIGHT - TOP - BOTTOM) * value) / ticks.at(-1),
  };
}

function axes({ width, ticks, y }, epochs, style) {
  const format = new Intl.NumberFormat("en-US", { style, notation: "compact", maximumSignificantDigits: 3 });
  const label = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
  return [
    ...ticks.flatMap((tick) => [
      svg("line", { x1: LEFT, x2: width - RIGHT, y1: y(tick), y2: y(tick) }),
      label(LEFT - 8, y(tick) + 4, "end", format.format(tick)),
    ]),
    label(LEFT, HEIGHT - 4, "start", epochs.length > 1 ? moment(epochs[0].created) : counted(1, "epoch")),
    label(width - RIGHT, HEIGHT - 4, "end", moment(epochs.at(-1).created)),
  ];
}

// The line breaks where an epoch has no value.
function series({ x, y }, values) {
  const known = [...values.keys()].filter((at) => values[at] != null);
  const steps = known.map((at) => `${values[at - 1] == null ? "M" : "L"}${x(at)},${y(values[at])}`);
  const dotted = known.filter((at) => values.length <= MOST_DOTS || (values[at - 1] ?? values[at + 1]) == null);
  return [
    svg("path", { d: steps.join("") }),
    ...dotted.map((at) => svg("circle", { cx: x(at), cy: y(values[at]), r: 2.5 })),
  ];
}
