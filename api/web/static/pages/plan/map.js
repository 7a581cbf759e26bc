// The cluster by domain. Nodes are drawn in batches as they come into view, so that size costs little.

import { html, quiet } from "berth/dom.js";
import { counted, figure } from "berth/words.js";
import { card } from "lib/parts.js";
import { domainName, taken } from "./model.js";
import { legend, tile } from "./tiles.js";

const [BATCH, FIRST_DRAWN, MOST_NAMED, WIDE] = [96, 120, 120, 40]; // nodes
const usable = ({ state }) => ["ready", "launched"].includes(state);
const FILTERS = {
  "": ["all nodes", () => true],
  changed: [
    "changed by this plan",
    ({ load: [, moved, fresh, gone], state }) => moved || fresh || gone || state === "released",
  ],
  evicted: ["with evictions", ({ load }) => load[3] === "evicted"],
  free: ["with a free GPU", (look) => usable(look) && look.devices.some((device) => !taken(device))],
  launched: ["launched", ({ state }) => state === "launched"],
  spot: ["spot", ({ spot }) => spot],
  closed: ["cordoned or closing", ({ state }) => ["cordoned", "closing"].includes(state)],
};

export function clusterMap(plan) {
  const types = [...new Set(plan.looks.map(({ type }) => type))].filter(Boolean).sort();
  const ofTypes = types.map((name) => [`type:${name}`, [`with ${name}`, ({ type }) => type === name]]);
  const filters = new Map(
    [...Object.entries(FILTERS), ...ofTypes].filter(([key, [, test]]) => !key || plan.looks.some(test)),
  );
  const options = [...filters].map(([value, [words]]) => html("option", { value }, words));
  const picker = html(
    "select",
    { "aria-label": "Which nodes", onchange: () => plan.choose({ nodes: picker.value }) },
    options,
  );
  const search = html("input", {
    type: "search",
    "aria-label": "Find a node",
    placeholder: "Find a node",
    oninput: find,
  });
  const area = html("div", {
    class: "map",
    role: "group",
    "aria-label": "Nodes. Move with the arrow keys, and open one with Enter.",
  });
  const [tiles, total] = [new Tiles(plan, area), quiet()];
  let drawn;

  function find() {
    const sought = search.value.trim().toLowerCase();
    const node =
      plan.named("node", search.value) ?? plan.nodes.find(({ name }) => sought && name.toLowerCase().includes(sought));
    search.ariaInvalid = Boolean(sought && !node);
    plan.choose({ node: node?.name ?? "" });
  }
  function draw() {
    const key = filters.has(plan.chosen.nodes) ? plan.chosen.nodes : "";
    if (drawn === (drawn = picker.value = key)) return;
    const kept = new Set(plan.looks.filter(filters.get(key)[1]));
    const domains = plan.domains.map(({ path, nodes }) => ({
      path,
      nodes: nodes.filter(({ look }) => kept.has(look)),
    }));
    tiles.lay(domains.filter(({ nodes }) => nodes.length));
    total.textContent = usage(domains.flatMap(({ nodes }) => nodes));
  }
  plan.on(["nodes"], draw);
  plan.on(["job"], () => tiles.mark([...(plan.named("job")?.on ?? []), ...(plan.named("job")?.from ?? [])][0]));
  plan.on(["node"], () => tiles.mark(plan.named("node")));
  const bar = html("div", { class: "bar" }, html("h2", {}, "The cluster after this plan"), search, picker);
  return { element: card("", bar, total, legend(), area), draw };
}

// Nodes that were never launched have no GPUs to count.
function usage(nodes) {
  let [used, gpus] = [0, 0];
  for (const { look } of nodes) {
    if (look.state === "launchable") continue;
    gpus += look.devices.length;
    used += look.used ??= look.devices.reduce((sum, device) => sum + taken(device), 0);
  }
  const shown = used < 100 ? Number(used.toFixed(2)) : figure(used);
  return counted(nodes.length, "node") + (gpus ? `, ${shown} of ${counted(gpus, "GPU")} in use` : "");
}

class Tiles {
  constructor(plan, area) {
    Object.assign(this, { plan, area });
    const seen = (entries) => entries.forEach(({ isIntersecting, target }) => isIntersecting && this.fill(target));
    this.watcher = new IntersectionObserver(seen, { root: area, rootMargin: "300px" });
    plan.signal.addEventListener("abort", () => this.watcher.disconnect());
    area.onkeydown = (event) => this.move(event);
  }

  lay(domains) {
    this.watcher.disconnect();
    Object.assign(this, { domains, order: domains.flatMap(({ nodes }) => nodes), stop: null });
    Object.assign(this, { batchOf: new Map(), unfilled: new Map(), tileOf: new Map(), nodeOf: new Map() });
    this.area.classList.toggle("named", (this.named = this.order.length <= MOST_NAMED));
    const tops = Map.groupBy(domains, ({ path }) => (path.length > 1 ? path[0] : null));
    this.area.replaceChildren(...[...tops.values()].map((some) => this.section(some)));
    if (!domains.length) return this.area.append(quiet("This instance has no nodes."));
    this.order.slice(0, FIRST_DRAWN).forEach((node) => this.tile(node));
    this.rove(this.order[0]);
    this.area.scrollTop = 0;
  }

  section(domains) {
    const { topology } = this.plan;
    const title = (tag, words, nodes) =>
      html(tag, {}, words, " ", html("span", { class: "quiet" }, usage(nodes).replace(" in use", "")));
    const nested = topology.length > 1;
    const boxes = domains.map(({ path, nodes }) => {
      const wide = nodes.length > WIDE || domains.length === 1;
      const name = path.length > 0 && title(nested ? "h4" : "h3", domainName(topology, path, Number(nested)), nodes);
      return html("div", { class: `domain${wide ? " wide" : ""}` }, name, this.batches(nodes));
    });
    const top =
      nested &&
      title(
        "h3",
        domainName(topology, domains[0].path, 0, 1),
        domains.flatMap(({ nodes }) => nodes),
      );
    return html("section", {}, top, html("div", { class: "domains" }, boxes));
  }

  batches(nodes) {
    return Array.from({ length: Math.ceil(nodes.length / BATCH) }, (_, at) => {
      const [batch, some] = [html("div", { class: "batch" }), nodes.slice(at * BATCH, (at + 1) * BATCH)];
      batch.style.setProperty("--nodes", some.length);
      some.forEach((node) => this.batchOf.set(node, batch));
      this.unfilled.set(batch, some);
      this.watcher.observe(batch);
      return batch;
    });
  }

  fill(batch) {
    for (const node of this.unfilled.get(batch) ?? []) {
      const made = tile(node, this.named);
      made.onclick = () => (this.rove(node), this.plan.choose({ node: node.name }));
      this.tileOf.set(node, made);
      this.nodeOf.set(made, node);
      this.dress(node, made);
      batch.append(made);
    }
    this.unfilled.delete(batch);
    this.watcher.unobserve(batch);
  }

  tile(node) {
    if (this.unfilled.has(this.batchOf.get(node))) this.fill(this.batchOf.get(node));
    return this.tileOf.get(node);
  }

  dress(node, made) {
    made.ariaCurrent = node.name === this.plan.chosen.node ? "true" : null;
    made.classList.toggle("holds", this.holders?.has(node) ?? false);
  }

  // Marks the chosen node and those of the chosen job, and scrolls the map alone to `node`.
  mark(node) {
    const job = this.plan.named("job");
    this.holders = new Set(job ? [...job.on, ...job.from] : []);
    this.tileOf.forEach((made, each) => this.dress(each, made));
    if (!this.tile(node)) return;
    this.rove(node);
    const [inner, outer] = [this.stop, this.area].map((each) => each.getBoundingClientRect());
    if (inner.top < outer.top || inner.bottom > outer.bottom)
      this.area.scrollTop += inner.top - outer.top - outer.height / 4;
  }

  // The map is one stop of the Tab key.
  rove(node) {
    if (this.stop) this.stop.tabIndex = -1;
    (this.stop = this.tile(node)).tabIndex = 0;
  }

  move(event) {
    const node = this.nodeOf.get(event.target);
    if (!node || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") this.plan.choose({ node: "" });
    const at = this.order.indexOf(node);
    const domain = this.domains.findIndex(({ nodes }) => nodes.includes(node));
    const leap = (way) => (this.domains.length > 1 ? this.domains[domain + way]?.nodes[0] : this.order[at + 10 * way]);
    const [ArrowLeft, ArrowRight, Home, End] = [
      this.order[at - 1],
      this.order[at + 1],
      this.order[0],
      this.order.at(-1),
    ];
    const targets = { ArrowLeft, ArrowRight, Home, End, ArrowUp: leap(-1), ArrowDown: leap(1) };
    if (!(event.key in targets)) return;
    event.preventDefault();
    this.rove(targets[event.key] ?? node);
    this.stop.focus();
  }
}
