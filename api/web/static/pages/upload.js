// Uploads an instance, says what is wrong with it or what is in it, and starts a solve or a front.

import { button, html, quiet } from "berth/dom.js";
import { counted } from "berth/words.js";
import { get, send } from "lib/api.js";
import { dialog, field, primary } from "lib/parts.js";
import { session, writing } from "lib/session.js";
import { asLabel, labelInput, starting } from "lib/starting.js";
import { failure, loading } from "lib/states.js";

const USUAL_OBJECTIVES = ["cost", "completion"];
const SECONDS = { solve: 5, pareto: 10 };

// `kind` is the run that is offered first: "solve" or "pareto".
export const uploadButton = (words, kind) => writing(primary(words, () => upload(kind)));

export function uploadSample(sample, kind) {
  upload(
    kind,
    get(`/ui/data/samples/${sample}`).then(({ name, text }) => new File([text], name)),
  );
}

// A file that is dropped anywhere on the page is uploaded, where the browser would leave the page to show it.
export function acceptDrops(kind, signal) {
  const light = (on) => document.body.classList.toggle("dropping", on && session.canWrite);
  const handlers = {
    dragover: ({ dataTransfer }) => light((dataTransfer.dropEffect = session.canWrite ? "copy" : "none") === "copy"),
    dragleave: ({ relatedTarget }) => light(Boolean(relatedTarget)),
    drop({ dataTransfer: { files } }) {
      light(false);
      if (session.canWrite && files.length) upload(kind, files[0]);
    },
  };
  for (const [name, handle] of Object.entries(handlers)) {
    addEventListener(
      name,
      (event) => event.dataTransfer.types.includes("Files") && handle(event, event.preventDefault()),
      { signal },
    );
  }
}

function upload(kind, first) {
  document.querySelector("dialog[open]")?.close();
  const picker = html("input", { type: "file", hidden: "", onchange: () => picker.files[0] && read(picker.files[0]) });
  const choose = button("Choose a file…", () => picker.click());
  const zone = html("div", { class: "drop" }, choose, picker, quiet("or drop one here: JSON or YAML, gzipped or not"));
  const [next, close] = [html("div"), button("Close", () => box.close())];
  const closing = html("div", { class: "actions" }, close);
  const box = dialog("Upload an instance", zone, next, closing);
  let latest;

  async function read(coming) {
    latest = coming;
    next.replaceChildren(loading("Reading it…"));
    closing.replaceChildren(close);
    const shown = await examine(coming).then((found) => runForm(found, kind), failure);
    if (latest !== coming) return;
    picker.value = ""; // so that the same file can be chosen again, once it is mended
    next.replaceChildren(shown);
    const start = shown.querySelector(".primary");
    start?.before(close);
    start?.focus();
  }
  if (first) read(first);
}

// The same form, for an instance that is kept already: `kept` is its {name, digest, nodes, jobs}.
export async function findFront(kept) {
  const next = html("div", {}, loading());
  const box = dialog("Find a front", next);
  const close = button("Close", () => box.close());
  next.replaceChildren(await choices().then((found) => runForm({ ...kept, ...found }, "pareto"), failure), close);
  next.querySelector(".primary")?.before(close);
  next.querySelector(".primary")?.focus();
}

async function examine(coming) {
  const file = await coming;
  const [kept, offered] = await Promise.all([send("POST", "/v1/instances", file), choices()]);
  return { ...kept, ...offered, name: file.name };
}

async function choices() {
  const units = await get("/ui/data/objectives");
  const { active } = await get("/v1/active-policy");
  return { units, policy: active && `${active.name}@${active.version}` };
}

function runForm({ name, digest, nodes, jobs, warnings = [], units, policy }, kind) {
  const choice = (type, name, value, checked, ...words) =>
    html("label", {}, Object.assign(html("input", { type, name, value }), { checked }), " ", html("span", {}, words));
  const aside = (words) => html("span", { class: "quiet" }, ` ${words}`);
  const order = [...new Set([...USUAL_OBJECTIVES, ...Object.keys(units)])];
  const objectives = html(
    "fieldset",
    { class: "objectives" },
    html("legend", {}, "Objectives to trade", aside("two to six")),
    order.map((each) =>
      choice("checkbox", "objectives", each, USUAL_OBJECTIVES.includes(each), each, aside(units[each])),
    ),
  );
  const kinds = html(
    "fieldset",
    { class: "kinds", onchange: fit },
    html("legend", {}, "What to do"),
    choice("radio", "kind", "solve", kind === "solve", "Solve it", aside("for the one best plan")),
    choice("radio", "kind", "pareto", kind === "pareto", "Find a front", aside("of plans that trade objectives")),
  );
  const label = labelInput({ name: "label", value: asLabel(name) });
  const seconds = html("input", { type: "number", name: "time_limit", min: 0, step: "any", required: "" });
  const [start, trouble] = [html("button", { class: "primary" }), html("div")];
  const form = html(
    "form",
    { class: "upload", onsubmit: starting(start, trouble, begin) },
    html(
      "p",
      { class: "notice", role: "status" },
      html("strong", {}, name),
      ` has ${counted(nodes, "node")} and ${counted(jobs, "job")}.`,
    ),
    warnings.length > 0 && doubts(warnings),
    kinds,
    objectives,
    html("div", { class: "pair" }, field("Label", label), field("Seconds, at most", seconds)),
    policy &&
      choice("checkbox", "policy", policy, false, `Use the active policy, ${policy}`, aside("over the file's own")),
    trouble,
    html("div", { class: "actions" }, start),
  );

  function fit() {
    const chosen = form.elements.kind.value;
    if (!seconds.value || Number(seconds.value) === SECONDS[kind]) seconds.value = SECONDS[chosen];
    kind = chosen;
    objectives.hidden = kind !== "pareto";
    start.textContent = kind === "pareto" ? "Find the front" : "Solve";
  }

  function begin() {
    const given = new FormData(form);
    const query = {
      instance: digest,
      label: label.value,
      time_limit: seconds.valueAsNumber,
      policy: given.get("policy"),
    };
    if (kind === "pareto") {
      if (given.getAll("objectives").length < 2) throw { status: 422, message: "choose at least two objectives" };
      query.objectives = given.getAll("objectives").join(",");
    }
    return send("POST", `/v1/runs/${kind}`, undefined, query);
  }

  fit();
  return form;
}

function doubts(warnings) {
  const list = html(
    "ul",
    {},
    warnings.map((warning) => html("li", {}, warning)),
  );
  return html("div", { class: "notice bad" }, html("strong", {}, "Legal, but perhaps not meant"), list);
}
