// A front: the offline report's view, with its state in the link, details on demand, and a way to adopt a point.

import { card, heading as cardHeading } from "berth/cards.js";
import { html, quiet } from "berth/dom.js";
import { showFront } from "berth/view.js";
import { address } from "lib/api.js";
import { when } from "lib/format.js";
import { heading, link, primary } from "lib/parts.js";
import { linkTo, remember } from "lib/router.js";
import { writing } from "lib/session.js";
import { failure } from "lib/states.js";
import { downloads } from "../plan/downloads.js";
import { fromLink, toLink } from "./link.js";

const SETTLED_MS = 100; // browsers refuse to rewrite the address as often as a drag would

export async function draw(root, [front, entry], { ask, query, signal }) {
  const digest = entry.front;
  const planOf = (point) => `${linkTo("fronts", digest)}/${point}`;
  const view = html("div", { class: "served" });
  root.replaceChildren(view);
  await showFront(view, front, {
    header: header(front, entry),
    start: fromLink(query, front),
    onChange: remembering(front, signal),
    load: loader(front, (point) => ask("/point", { point })),
    failed: failure,
    action: (_, state) => card(() => actions(front, state.chosen, digest, planOf)),
    jobLink: (job, point) => link(address(planOf(point), { job }), job),
  });
  requestAnimationFrame(() => (root.dataset.drawn = ""));
}

function header(front, { label, created, by, instance, front: digest }) {
  const about = [label && `${label} · `, when(created), ` · by ${by}`];
  const files = { front: `/v1/fronts/${digest}`, instance: `/v1/instances/${instance}` };
  return heading(front.headline, about, downloads(files));
}

function remembering(front, signal) {
  let [timer, first] = [null, true];
  return (state) => {
    if (first) return (first = false);
    const write = () => signal.aborted || remember(toLink(state, front));
    if (timer === null) write();
    clearTimeout(timer);
    timer = setTimeout(() => ((timer = null), write()), SETTLED_MS);
  };
}

// One point at a time, so that the worker which has read the front answers, and a key held down asks for few.
function loader(front, fetchPoint) {
  let [queue, latest] = [Promise.resolve(), null];
  async function fill(indices) {
    for (const index of indices) {
      if (latest === indices && !front.points[index].fates) Object.assign(front.points[index], await fetchPoint(index));
    }
  }
  return (indices) => {
    latest = indices;
    return (queue = queue.catch(() => {}).then(() => fill(indices)));
  };
}

function actions(front, index, digest, planOf) {
  const { trade, policy, document } = front.points[index];
  const trouble = html("div");
  const adopt = () =>
    import("../adopt.js")
      .then(({ adoptDialog }) => adoptDialog({ policy: document, words: trade }))
      .catch((error) => trouble.replaceChildren(failure(error)));
  const see = html("a", { class: "button", href: planOf(index) }, "See its plan");
  const file = [address("/ui/data/plan/file", { front: digest, point: index }), `plan-${index}.json`];
  return [
    cardHeading(`Use point ${index}`),
    html("div", { class: "actions" }, see, downloads({ "its plan": file })),
    html("h3", {}, "Make the same trade in later epochs"),
    html("p", {}, trade),
    html("p", {}, writing(primary("Adopt as policy…", adopt))),
    quiet("You see a preview on recent epochs before anything is saved."),
    trouble,
    html("details", {}, html("summary", {}, "The policy"), html("pre", { tabindex: 0 }, policy)),
  ];
}
