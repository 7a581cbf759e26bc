// A plan: an epoch's, or a point of a front.

import { html, quiet, table } from "berth/dom.js";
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

export async function show(root, { params, query, signal }) {
  const named = params.id ? /^[\w-]{1,64}$/.test(params.id) : /^sha256:[0-9a-f]{64}\/\d+$/.test(`${params.digest}/${params.point}`);
  if (!named) throw Object.assign(new Error("there is no such plan"), { status: 404 });
  const source = params.id ? { epoch: params.id } : { front: params.digest, point: params.point };
  const [data, origin] = await Promise.all([get("/ui/data/plan", source, signal), (params.id ? ofEpoch : ofPoint)(source, signal)]);
  const plan = new Plan(data, source, query, signal);
  const [job, node, jobs, map] = [jobPanel, nodePanel, jobList, clusterMap].map((part) => part(plan));
  const kept = { name: origin.name, digest: origin.instance, nodes: plan.nodes.length, jobs: plan.jobs.length };
  const findFront = writing(primary("Find a front…", async () => (await import("../upload.js")).findFront(kept)));
  root.classList.add("plan");
  root.replaceChildren(
    heading(origin.title, origin.about, downloads({ plan: origin.file, instance: `/v1/instances/${origin.instance}` }), findFront),
    verdict(data.verdict),
    html("div", { class: "panes" }, html("div", { class: "of-jobs" }, jobs, job, changedNodes(plan)), html("div", { class: "of-nodes" }, map.element, node)),
  );
  map.draw();
  plan.announce();
  requestAnimationFrame(() => (root.dataset.drawn = ""));
}

async function ofEpoch({ epoch }, signal) {
  const { label, created, by, policy, instance, plan } = await get(`/v1/epochs/${epoch}`, {}, signal);
  const under = policy ? [" · policy ", link(linkTo("policies", policy.split("@")[0]), policy)] : [];
  const about = [when(created), ` · by ${by}`, ...under];
  return { title: label || `Epoch ${epoch}`, name: label || `Epoch ${epoch}`, about, instance, file: `/v1/plans/${plan}` };
}

async function ofPoint({ front, point }, signal) {
  const { label, created, objectives, instance } = await get("/ui/data/front/entry", { front }, signal);
  const back = link(address(linkTo("fronts", front), { point }), `The front of ${objectives.join(", ")}`);
  const file = [address("/ui/data/plan/file", { front, point }), `plan-${point}.json`];
  return { title: `Point ${point}${label && ` of ${label}`}`, name: label || "The instance", about: [back, " · ", when(created)], instance, file };
}

function verdict({ outcome, optimal, status, unmet, proof, objectives }) {
  const figures = table(["objective", "value", "unit", "counts as", "score"], objectives, [1, 4]);
  return card(
    "",
    html("p", { class: "outcome" }, outcome, " ", optimal ? badge("optimal", "good") : badge("valid")),
    unmet.map((words) => html("p", { class: "notice bad" }, words)),
    html("p", {}, status),
    quiet(proof.join(" ")),
    html("details", {}, html("summary", {}, `Score ${objectives.at(-1)[4]}, by objective`), html("div", { class: "scrolls" }, figures)),
  );
}
