// One node: its room, its labels, and who comes, stays and goes.

import { html, quiet, table } from "berth/dom.js";
import { figure } from "berth/words.js";
import { get } from "lib/api.js";
import { badge } from "lib/parts.js";
import { failure, loading } from "lib/states.js";
import { domainName, hardware } from "./model.js";
import { panel } from "./panel.js";

const STATES = { running: "running", new: "new", moved: "moved here", evicted: "evicted", left: "leaves" };

export function nodePanel(plan) {
  return panel(plan, "node", (node) => {
    const body = html("div");
    async function load() {
      body.replaceChildren(loading());
      const found = get("/ui/data/plan/node", { ...plan.source, name: node.name }, plan.signal);
      body.replaceChildren(
        await found.then(
          (data) => details(plan, data),
          (error) => failure(error, load),
        ),
      );
    }
    load();
    const { path } = plan.domains.find(({ nodes }) => nodes.includes(node));
    const about = [hardware(node.look), domainName(plan.topology, path)].filter(Boolean).join(" · ");
    return [[node.name, " ", badge(node.look.state)], quiet(about), body];
  });
}

function details(plan, { facts, labels, tenants }) {
  const rows = tenants.map(({ job, state, replicas, devices, share }) => [
    plan.link("job", job),
    STATES[state],
    replicas > 1 ? figure(replicas) : "",
    devices.length ? `${devices.join(", ")}${share < 1 ? ` (${Number((100 * share).toFixed(1))}%)` : ""}` : "",
  ]);
  const terms = facts.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]);
  return html(
    "div",
    { class: "details" },
    html("div", {}, html("dl", {}, terms), labels.length > 0 && quiet(labels.join(", "))),
    rows.length ? table(["job", "is", "replicas", "on devices"], rows) : quiet("Nothing runs here."),
  );
}
