// What a policy would have changed in the latest epochs.

import { html, quiet, table } from "berth/dom.js";
import { counted } from "berth/words.js";
import { get, send } from "lib/api.js";
import { number, sentence } from "lib/format.js";
import { link, scrolling } from "lib/parts.js";
import { follow } from "lib/runs.js";
import { failure, loading } from "lib/states.js";

const VERDICTS = { same: "no change", beyond_gap: "more than the gap", within_gap: "within the gap" };

// Aborting `signal` cancels the run too, since nobody else waits for it.
export async function runPreview(policy, element, signal) {
  element.replaceChildren(loading("Starting the preview…"));
  try {
    let run = await send("POST", "/v1/runs/preview", { policy });
    const cancel = () => send("POST", `/v1/runs/${run.id}/cancel`, undefined, { wait: 0 }).catch(() => {});
    if (signal.aborted) return cancel();
    signal.addEventListener("abort", () => run.ended || cancel());
    run = await follow(run, element, signal);
    if (!run.result) throw new Error(run.error ?? `the preview was ${run.state}`);
    element.replaceChildren(previewOf(await get(`/v1/runs/${run.id}/result`, {}, signal)));
  } catch (error) {
    if (!signal.aborted)
      element.replaceChildren(error.status === 409 ? quiet(sentence(error.message)) : failure(error));
  }
}

export function previewOf({ summary, asked, changes, epochs }) {
  const made = html("div", { class: "preview" }, html("p", { role: "status" }, html("strong", {}, summary)));
  if (!epochs.length) return made;
  const rows = changes.map((each) => [each.name, number(each.before), number(each.after), change(each), each.unit]);
  const cost = (epoch) => change(epoch.changes.find(({ name }) => name === "cost"));
  const each = epochs.map((epoch) => [
    link(`/ui/epochs/${epoch.epoch}`, epoch.epoch),
    cost(epoch),
    VERDICTS[epoch.verdict],
  ]);
  const cut = asked > epochs.length ? ` It was stopped before the other ${asked - epochs.length}.` : "";
  made.append(
    scrolling(table(["Figure", "As it was", "With this", "Change", "Unit"], rows, [1, 2, 3])),
    quiet(`Summed over ${counted(epochs.length, "epoch")}, solved both ways with the same time. Less is better.${cut}`),
    html(
      "details",
      {},
      html("summary", {}, "Epoch by epoch"),
      scrolling(table(["Epoch", "Cost", "Difference"], each, [1])),
    ),
  );
  return made;
}

export function change({ before, after }) {
  const size = number(Math.abs(after - before));
  if (size === "0") return "none";
  const sign = after > before ? "+" : "−";
  return sign + size + (before ? ` (${sign}${number(Math.abs((100 * (after - before)) / before))}%)` : "");
}
