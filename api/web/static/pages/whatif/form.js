// "What if…": scenarios, each a list of changes to a stored instance, and the run that compares them.

import { button, html, quiet } from "berth/dom.js";
import { get, send } from "lib/api.js";
import { dialog, field } from "lib/parts.js";
import { asLabel, labelInput, starting } from "lib/starting.js";
import { empty, failure, loading } from "lib/states.js";
import { kindsOf } from "./changes.js";

const SECONDS = 10;

// `kept` is the instance's {name, digest}, and its `epoch` if it is one's.
export function whatIf(kept) {
  const next = html("div");
  const close = button("Close", () => box.close());
  const closing = html("div", { class: "actions" }, close);
  const box = dialog("What if…", next, closing);
  box.classList.add("whatif");

  async function fill() {
    next.replaceChildren(loading("Reading the instance…"));
    try {
      const offered = await get("/ui/data/whatif/choices", { instance: kept.digest });
      if (!offered.nodes.length && !offered.pending)
        return next.replaceChildren(empty("Nothing to change", "This instance has no nodes and no pending jobs."));
      next.replaceChildren(form(kept, offered));
      next.querySelector(".primary").before(close);
      next.querySelector("select").focus();
    } catch (error) {
      next.replaceChildren(failure(error, fill));
    }
  }
  fill();
}

function form(kept, offered) {
  const kinds = kindsOf(offered);
  const scenarios = growing("scenario", offered.most_scenarios, (remove) => scenario(kinds, offered, remove));
  const label = labelInput({ value: asLabel(`What if: ${kept.name}`) });
  const most = offered.most_seconds;
  const limits = { min: 0, max: most, step: "any", value: Math.min(SECONDS, most) };
  const seconds = html("input", { type: "number", required: "", ...limits });
  const [start, trouble] = [html("button", { class: "primary" }, "Compare"), html("div")];
  const made = html(
    "form",
    { onsubmit: starting(start, trouble, begin), oninput: () => trouble.replaceChildren() },
    quiet("Each scenario is solved beside the instance as it is. The cluster itself is not touched."),
    scenarios.element,
    html("div", { class: "pair" }, field("Label", label), field("Seconds, in all", seconds)),
    trouble,
    html("div", { class: "actions" }, start),
  );

  function begin() {
    const base = kept.epoch ? { epoch: kept.epoch } : { instance: kept.digest };
    const query = { ...base, label: label.value, time_limit: seconds.valueAsNumber };
    return send("POST", "/v1/runs/whatif", { scenarios: scenarios.values() }, query);
  }
  return made;
}

function scenario(kinds, offered, remove) {
  const changes = growing("change", offered.most_changes, (remove) => change(kinds, remove));
  const name = labelInput({ placeholder: "optional" });
  const naming = html("div", { class: "row" }, field("Name", name), remove);
  const element = html("fieldset", { class: "scenario" }, html("legend", {}, "Scenario"), changes.element, naming);
  const value = () => {
    const made = changes.values();
    const words = made.map(({ words }) => words).join(", ");
    const called = name.value.trim() || asLabel(words);
    return { name: called, changes: made.map(({ change }) => change) };
  };
  return { element, value };
}

function change(kinds, remove) {
  const options = kinds.map(({ title }, value) => html("option", { value }, title));
  const [kind, fields] = [html("select", { onchange: fit }, options), html("div", { class: "fields" })];
  let chosen;

  function fit() {
    chosen = kinds[kind.value].make();
    fields.replaceChildren(...chosen.fields);
  }
  fit();
  const element = html("div", { class: "row change" }, field("Change", kind), fields, remove);
  return { element, value: () => chosen.value() };
}

// A list of one entry or more. `make(removeButton)` gives an entry's {element, value}.
function growing(noun, most, make) {
  const [entries, list] = [new Map(), html("div")];
  const more = button(`Add a ${noun}`, () => add().element.querySelector("select").focus());

  function add() {
    const remove = button(`Remove ${noun}`, () => {
      entries.get(remove).element.remove();
      entries.delete(remove);
      fit();
      more.focus();
    });
    const entry = make(remove);
    entries.set(remove, entry);
    list.append(entry.element);
    fit();
    return entry;
  }

  function fit() {
    more.disabled = entries.size >= most;
    for (const remove of entries.keys()) remove.hidden = entries.size === 1;
  }

  add();
  return { element: html("div", {}, list, more), values: () => [...entries.values()].map(({ value }) => value()) };
}
