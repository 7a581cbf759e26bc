// The nodes that the plan launches and releases, with like ones together.

import { html, table } from "berth/dom.js";
import { grouped } from "berth/jobs.js";
import { figure } from "berth/words.js";
import { card } from "lib/parts.js";
import { hardware } from "./model.js";

const TITLES = { launched: "Nodes launched", released: "Nodes released" };

export function changedNodes(plan) {
  return Object.entries(TITLES).map(([state, title]) => {
    const groups = grouped(
      plan.nodes.filter(({ look }) => look.state === state),
      ({ look }) => hardware(look),
    );
    const rows = groups.map(([kind, nodes]) => [
      html("span", { class: "unbroken" }, `${figure(nodes.length)} with ${kind}`),
      plan.nodeLinks(nodes, 3),
    ]);
    return rows.length > 0 && card(title, html("div", { class: "listed" }, table(["nodes", "which"], rows)));
  });
}
