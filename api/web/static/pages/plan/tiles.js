// How a node looks: a cell for each device, over a bar for its fullest other resource. Shapes say all that colours do.

import { html } from "berth/dom.js";
import { hardware, taken } from "./model.js";

const PARTS = ["running", "moved", "new"];
const LETTERS = { launched: "L", released: "R", cordoned: "C", closing: "C" };

function gauge(kind, [running, moved, fresh, gone]) {
  const amounts = [running, moved, fresh];
  const parts = PARTS.filter((_, at) => amounts[at]).map((state) => {
    const part = html("i", { class: state });
    part.style.flexBasis = `${100 * amounts[PARTS.indexOf(state)]}%`;
    return part;
  });
  return html("span", { class: `${kind} ${gone ?? ""}` }, parts);
}

export function tile({ name, look }, named) {
  const letters = (look.spot ? "S" : "") + (LETTERS[look.state] ?? "");
  const devices = look.devices.map((device) => gauge("device", device));
  const words = `${name}: ${described(look)}`;
  return html(
    "button",
    {
      type: "button",
      class: `tile ${look.state}${devices.length ? "" : " plain"}`,
      tabindex: -1,
      title: words,
      "aria-label": words,
    },
    named && html("span", { class: "name" }, name),
    html(
      "span",
      { class: "body" },
      html(
        "span",
        { class: "gauges" },
        devices.length > 0 && html("span", { class: "devices" }, devices),
        gauge("load", look.load),
      ),
      letters && html("b", {}, letters),
    ),
  );
}

function described(look) {
  const gauges = look.devices.length ? look.devices : [look.load];
  const spelt = (amount) => (look.devices.length ? Number(amount.toFixed(2)) : `${Math.round(100 * amount)}%`);
  const sums = PARTS.map((state, at) => [state, gauges.reduce((sum, each) => sum + each[at], 0)]);
  sums.push(["free", gauges.reduce((sum, each) => sum + Math.max(0, 1 - taken(each)), 0)]);
  const held = sums.filter(([, sum]) => sum > 1e-6).map(([state, sum]) => `${spelt(sum)} ${state}`);
  const gone = { evicted: "a job is evicted", left: "a job leaves" }[look.load[3]];
  return [hardware(look), look.state !== "ready" && look.state, ...held, gone].filter(Boolean).join(", ");
}

export function legend() {
  const entry = (sample, words) => html("span", {}, sample, words);
  const letter = (sign, words) => entry(html("b", {}, sign), words);
  return html(
    "div",
    { class: "legend" },
    entry(gauge("device", [1, 0, 0]), "running"),
    entry(gauge("device", [0, 0, 1]), "new"),
    entry(gauge("device", [0, 1, 0]), "moved here"),
    entry(gauge("device", [0, 0, 0]), "free"),
    entry(gauge("device", [0.5, 0, 0]), "part used"),
    entry(gauge("device", [0, 0, 0, "evicted"]), "evicted from"),
    entry(gauge("device", [0, 0, 0, "left"]), "a job leaves"),
    entry(gauge("load", [0.6, 0, 0]), "cpu or memory"),
    letter("S", "spot"),
    letter("L", "launched"),
    letter("R", "released"),
    letter("C", "cordoned or closing"),
    entry(html("span", { class: "device launchable" }), "not launched"),
  );
}
