// A plan's nodes and jobs, and what the reader has chosen of them, which is always in the link.

import { html } from "berth/dom.js";
import { counted, figure } from "berth/words.js";
import { address } from "lib/api.js";
import { remember } from "lib/router.js";

const KEYS = ["job", "node", "find", "jobs", "nodes"];

export class Plan {
  #listeners = [];

  constructor({ cluster, jobs: { rows, words } }, source, query, signal) {
    Object.assign(this, { source, signal, topology: cluster.topology, looks: cluster.looks });
    this.nodes = cluster.names.map((name, at) => ({ name, look: cluster.looks[cluster.look[at]] }));
    let next = 0;
    this.domains = cluster.domains.map(([path, count]) => ({ path, nodes: this.nodes.slice(next, (next += count)) }));
    const nodes = (numbers) => numbers.map((at) => this.nodes[at]);
    this.jobs = rows.map(([name, fate, asks, priority, on, from, why, code]) => {
      return {
        name,
        fate: words[fate],
        asks: words[asks],
        priority,
        on: nodes(on),
        from: nodes(from),
        why: words[why],
        code: words[code],
      };
    });
    this.chosen = Object.fromEntries(KEYS.map((key) => [key, query.get(key) ?? ""]));
  }

  named(kind, name = this.chosen[kind]) {
    return this[`${kind}s`].find((each) => each.name === name);
  }

  // `listener` is called whenever one of these changes, and by `announce`.
  on(keys, listener) {
    this.#listeners.push([keys, listener]);
  }

  choose(changes) {
    const changed = Object.keys(changes).filter((key) => changes[key] !== this.chosen[key]);
    Object.assign(this.chosen, changes);
    remember(this.chosen);
    this.announce(changed);
  }

  announce(changed = KEYS) {
    for (const [keys, listener] of this.#listeners) if (keys.some((key) => changed.includes(key))) listener();
  }

  // Chooses a job or a node in place, and is a real link for a new tab.
  link(kind, name, words = name) {
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.choose({ [kind]: name });
      const panel = document.querySelector(`.plan .${kind}-panel`);
      panel.focus({ preventScroll: true });
      panel.scrollIntoView({ block: "nearest" });
    };
    return html("a", { href: address(location.pathname, { [kind]: name }), onclick }, words);
  }

  // Each node once, with how often it comes.
  nodeLinks(nodes, most) {
    const counts = new Map();
    for (const { name } of nodes) counts.set(name, (counts.get(name) ?? 0) + 1);
    const links = [...counts]
      .slice(0, most)
      .flatMap(([name, count]) => [", ", this.link("node", name), count > 1 && ` ×${figure(count)}`]);
    return html("span", {}, links.slice(1), counts.size > most && ` and ${counted(counts.size - most, "other")}`);
  }
}

export function hardware({ devices, type, spot }) {
  return `${devices.length ? `${devices.length} × ${type}` : "no GPUs"}${spot ? ", spot" : ""}`;
}

// A gauge is [running, moved, new, who has gone].
export const taken = ([running, moved, fresh]) => running + moved + fresh;

export const domainName = (topology, path, from = 0, to = path.length) =>
  path
    .map((value, at) => levelName(topology[at], value))
    .slice(from, to)
    .join(" · ");

// "rack r1", but not "rack rack-1".
function levelName(level, value) {
  if (value === null) return `no ${level}`;
  return value.startsWith(level) ? value : `${level} ${value}`;
}
