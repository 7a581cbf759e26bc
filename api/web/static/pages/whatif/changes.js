// The changes that the form has fields for. Those that could match nothing in this instance are left out.
// Each gives its fields, and then the change as a scenario file has it, with a few words to name a scenario by.

import { html } from "berth/dom.js";
import { counted } from "berth/words.js";
import { field } from "lib/parts.js";

export function kindsOf(offered) {
  const kinds = [
    ["Add nodes", add, offered.models.length],
    ["Remove nodes", remove, offered.nodes.length],
    ["Lose a zone or rack", lose, offered.domains.length],
    ["Lose one node", loseOne, offered.nodes.length],
    ["Change prices", price, offered.priced],
    ["Change spot risk", risk, offered.risky],
    ["Scale demand", demand, offered.pending],
    ["Change a quota", quota, offered.queues.length],
    ["Change a weight", weight, true],
    ["Write it in words", written, true],
  ];
  return kinds.filter(([, , useful]) => useful).map(([title, make]) => ({ title, make: () => make(offered) }));
}

const amount = (value, min = 0, step = "any") => html("input", { type: "number", required: "", value, min, step });

function choice(entries, wordsOf = ({ words, size }) => (size ? `${words} (${size})` : words)) {
  const options = entries.map((entry) => html("option", {}, wordsOf(entry)));
  const control = html("select", {}, options);
  return [control, () => entries[control.selectedIndex]];
}

const nodeGroups = ({ types, domains, spot }) => [
  { words: "all nodes", where: {} },
  ...(spot ? [{ words: "spot nodes", where: { spot: "true" } }] : []),
  ...types,
  ...domains,
];

function add({ models }) {
  const [count, [like, chosen]] = [amount(1, 1, 1), choice(models, ({ name, size }) => `${name} (${size})`)];
  const value = () => ({
    change: { add: { count: count.valueAsNumber, like: chosen().name } },
    words: `${count.value} more like ${chosen().name}`,
  });
  return { fields: [field("How many", count), field("Like", like)], value };
}

function remove(offered) {
  const [count, [which, chosen]] = [amount(1, 1, 1), choice(nodeGroups(offered))];
  const value = () => ({
    change: { remove: { count: count.valueAsNumber, where: chosen().where } },
    words: `remove ${count.value} of ${chosen().words}`,
  });
  return { fields: [field("How many, idle ones first", count), field("Of", which)], value };
}

function lose({ domains }) {
  const [which, chosen] = choice(domains);
  const value = () => ({ change: { lose: { where: chosen().where } }, words: `lose ${chosen().words}` });
  return { fields: [field("Which", which)], value };
}

function loseOne({ nodes }) {
  const [which, chosen] = choice(nodes, String);
  const value = () => ({ change: { lose: { where: { name: chosen() } } }, words: `lose ${chosen()}` });
  return { fields: [field("Node", which)], value };
}

function price(offered) {
  const [factor, [which, chosen]] = [amount(1.2), choice(nodeGroups(offered))];
  const value = () => ({
    change: { price: { factor: factor.valueAsNumber, where: chosen().where } },
    words: `price × ${factor.value} for ${chosen().words}`,
  });
  return { fields: [field("Times", factor), field("Of", which)], value };
}

function risk() {
  const rate = amount(0.1);
  const value = () => ({
    change: { risk: { value: rate.valueAsNumber } },
    words: `${rate.value} interruptions an hour`,
  });
  return { fields: [field("Interruptions an hour", rate)], value };
}

function demand({ pending, demands }) {
  const all = { words: "all pending jobs", size: counted(pending, "job"), where: {} };
  const [factor, [which, chosen]] = [amount(2), choice([all, ...demands])];
  const value = () => ({
    change: { demand: { factor: factor.valueAsNumber, where: chosen().where } },
    words: `${chosen().words} × ${factor.value}`,
  });
  return { fields: [field("Times", factor), field("Of", which)], value };
}

function quota({ queues }) {
  const [queue, chosen] = choice(queues, String);
  const [[kind, limit], gpus] = [choice(["max", "guaranteed"], String), amount(8)];
  const value = () => ({
    change: { quota: { queue: chosen(), [limit()]: gpus.valueAsNumber } },
    words: `${chosen()}: ${limit()} ${gpus.value} GPUs`,
  });
  return { fields: [field("Queue", queue), field("Quota", kind), field("GPUs", gpus)], value };
}

function weight({ weights, tiers }) {
  const weighed = Object.keys(weights).filter((name) => !tiers.includes(name));
  const [[objective, chosen], worth] = [choice(weighed, (name) => `${name} (now ${weights[name]})`), amount(10)];
  const value = () => ({
    change: { policy: { weights: { [chosen()]: worth.valueAsNumber } } },
    words: `${chosen()} weighs ${worth.value}`,
  });
  return { fields: [field("Objective", objective), field("Weight", worth)], value };
}

function written() {
  const words = html("input", { required: "", size: 48, placeholder: "add 2 gpus=8 gpu_type=H100 price=40" });
  return { fields: [field("One change", words)], value: () => ({ change: words.value, words: words.value.trim() }) };
}
