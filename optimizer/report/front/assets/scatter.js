// Any two objectives against each other. A box dragged here narrows both.

import { html, select } from "berth/dom.js";
import { pointName, valueOf } from "berth/words.js";

const CONFIG = { displayModeBar: false, responsive: true, showTips: false, doubleClick: false };

export function scatter(front, state) {
  const axes = [0, 1];
  const plot = html("div", { class: "scatter", role: "img", "aria-label": "Scatter plot of the points" });
  const pickers = axes.map((_, at) =>
    select(
      front.objectives.map(({ name }) => name),
      (axis) => {
        if (axes[1 - at] === axis) axes[1 - at] = axes[at];
        axes[at] = axis;
        draw();
      },
    ),
  );
  const labels = ["Across ", "Up "].map((words, at) => html("label", {}, words, pickers[at]));
  const bar = html("div", { class: "bar" }, html("h2", {}, "Lower left is better"), labels);
  const hovers = state.all.map((index) =>
    [pointName(front, index), ...front.objectives.map((each) => `${each.name} ${valueOf(each, index)}`)].join("<br>"),
  );

  function draw() {
    const first = !plot.data;
    const style = getComputedStyle(plot);
    const [x, y] = axes.map((axis) => front.objectives[axis]);
    const traces = layers(front, state, (name) => style.getPropertyValue(`--${name}`)).map(
      ([name, indices, marker]) => ({
        name,
        marker,
        mode: "markers",
        x: indices.map((index) => x.values[index]),
        y: indices.map((index) => y.values[index]),
        customdata: indices,
        hovertext: indices.map((index) => hovers[index]),
        hoverinfo: "text",
        showlegend: Boolean(name),
        selectedpoints: null,
        cliponaxis: false,
      }),
    );
    pickers.forEach((picker, at) => (picker.value = axes[at]));
    Plotly.react(plot, traces, layout(x, y, style), CONFIG);
    if (!first) return;
    plot.on("plotly_click", ({ points, event }) => state.choose(points[0].customdata, event.shiftKey));
    plot.on("plotly_selected", (box) => {
      if (!box?.range) return;
      const ranges = { [axes[0]]: box.range.x, [axes[1]]: box.range.y };
      setTimeout(() => state.narrow(Object.assign([...state.ranges], ranges))); // once Plotly is done with the drag
    });
  }
  return { element: html("section", { class: "card" }, bar, plot), draw };
}

function layers(front, state, colour) {
  const shown = new Set(state.shown);
  const size = state.all.length > 100 ? 6 : 9;
  const ring = (symbol, name, size, width) => ({ symbol, size, color: colour(name), line: { width } });
  const marked = (name, indices, symbol, size) => [
    name,
    indices,
    { symbol, size, color: indices.map((index) => colour(shown.has(index) ? "ink" : "faint")) },
  ];
  return [
    ["", state.all.filter((index) => !shown.has(index)), { size: size - 2, color: colour("faint") }],
    ["", state.shown, { size, color: colour("point"), opacity: 0.85 }],
    marked(
      "extreme",
      front.objectives.map(({ best }) => best),
      "diamond",
      12,
    ),
    marked("knee", [front.knee], "star", 15),
    ["compared", state.other === null ? [] : [state.other], ring("square-open", "ink", 21, 1.5)],
    ["chosen", [state.chosen], ring("circle-open", "chosen", 23, 3.5)],
  ];
}

function layout(x, y, style) {
  const axis = ({ name, unit, values }) => {
    const [least, most] = [Math.min(...values), Math.max(...values)];
    const margin = 0.06 * (most - least || Math.abs(most) || 1);
    return {
      title: { text: `${name} (${unit})`, standoff: 10 },
      range: [least - margin, most + margin],
      tickformat: ",~f",
      gridcolor: style.getPropertyValue("--rule"),
      zeroline: false,
      automargin: true,
    };
  };
  return {
    xaxis: axis(x),
    yaxis: axis(y),
    dragmode: "select",
    selections: [],
    hovermode: "closest",
    hoverlabel: { bgcolor: "#fff", align: "left" },
    legend: {
      orientation: "h",
      x: 1,
      xanchor: "right",
      y: 1,
      yanchor: "bottom",
      itemclick: false,
      itemdoubleclick: false,
    },
    margin: { l: 10, r: 10, t: 34, b: 10 },
    font: { family: style.fontFamily, size: 12, color: style.color },
  };
}
