// Lays out a plan's page. `data` is a promise.

import { button, html, quiet, table } from "berth/dom.js";
import { address, get } from "lib/api.js";
import { when } from "lib/format.js";
import { badge, card, heading, link, primary } from "lib/parts.js";
import { linkTo } from "lib/router.js";
import { writing } from "lib/session.js";
import { changedNodes } from "./changes.js";
import { downloads } from "./downloads.js";
import { jobPanel } from "./job.js";
import { jobList } from "./jobs.js";
import { clusterMap } from "./map.js";
import { Plan } from "./model.js";
import { nodePanel } from "./node.js";

const CLEARANCE = 12; // pixels

export async function draw(root, data, { source, query, signal }) {
  const origin = await (source.epoch ? ofEpoch : ofPoint)(source, signal);
  const { verdict: judged, ...rest } = await data;
  const plan = new Plan(rest, source, query, signal);
  const [job, node, jobs, map] = [jobPanel, nodePanel, jobList, clusterMap].map((part) => part(plan));
  const kept = { name: origin.name, digest: origin.instance, nodes: plan.nodes.length, jobs: plan.jobs.length };
  const findFront = writing(primary("Find a front…", async () => (await import("../upload.js")).findFront(kept)));
  const ask = async () => (await import("../whatif/form.js")).whatIf({ ...kept, epoch: source.epoch });
  const ofJobs = html("div", { class: "of-jobs" }, jobs, job, changedNodes(plan));
  plan.on(["job"], () => ofJobs.classList.toggle("opened", Boolean(plan.chosen.job)));
  root.classList.add("plan");
  root.replaceChildren(
    heading(
      origin.title,
      origin.about,
      downloads({ plan: origin.file, instance: `/v1/instances/${origin.instance}` }),
      writing(button("What if…", ask)),
      findFront,
    ),
    verdict(judged),
    html("div", { class: "panes" }, ofJobs, html("div", { class: "of-nodes" }, map.element, node)),
  );
  map.draw();
  keepClear(node, map.element, signal);
  plan.announce();
  requestAnimationFrame(() => (root.dataset.drawn = ""));
}

// The node's panel floats over the map, and must not hide the node that it is about.
function keepClear(panel, map, signal) {
  const watcher = new ResizeObserver(() => {
    const tile = map.querySelector(".tile[aria-current]");
    if (!tile || panel.hidden) return;
    const hidden = tile.getBoundingClientRect().bottom + CLEARANCE - panel.getBoundingClientRect().top;
    if (hidden > 0) scrollBy(0, hidden);
  });
  watcher.observe(panel);
  signal.addEventListener("abort", () => watcher.disconnect());
}

async function ofEpoch({ epoch }, signal) {
  const { label, created, by, policy, instance, plan } = await get(`/v1/epochs/${epoch}`, {}, signal);
  const under = policy ? [" · policy ", link(linkTo("policies", policy.split("@")[0]), policy)] : [];
  const about = [when(created), ` · by ${by}`, ...under];
  return {
    title: label || `Epoch ${epoch}`,
    name: label || `Epoch ${epoch}`,
    about,
    instance,
    file: `/v1/plans/${plan}`,
  };
}

async function ofPoint({ front, point }, signal) {
  const { label, created, objectives, instance } = await get("/ui/data/front/entry", { front }, signal);
  const back = link(address(linkTo("fronts", front), { point }), `The front of ${objectives.join(", ")}`);
  const file = [address("/ui/data/plan/file", { front, point }), `plan-${point}.json`];
  return {
    title: `Point ${point}${label && ` of ${label}`}`,
    name: label || "The instance",
    about: [back, " · ", when(created)],
    instance,
    file,
  };
}

function verdict({ outcome, optimal, status, unmet, proof, objectives }) {
  const figures = table(["objective", "value", "unit", "counts as", "score"], objectives, [1, 4]);
  return card(
    "",
    html("p", { class: "outcome" }, outcome, " ", optimal ? badge("optimal", "good") : badge("valid")),
    unmet.map((words) => html("p", { class: "notice bad" }, words)),
    html("p", {}, status),
    quiet(proof.join(" ")),
    html(
      "details",
      {},
      html("summary", {}, `Score ${objectives.at(-1)[4]}, by objective`),
      html("div", { class: "scrolls" }, figures),
    ),
  );
}
