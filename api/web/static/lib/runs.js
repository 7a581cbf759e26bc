// A run under way: how far it is, and a way to stop it.

import { button, html } from "berth/dom.js";
import { counted, figure } from "berth/words.js";
import { get, send } from "lib/api.js";
import { gapWords, number } from "lib/format.js";
import { isOutage, pause } from "lib/polling.js";
import { writing } from "lib/session.js";
import { failure } from "lib/states.js";

const EVERY_MS = 400;

export const hasEnded = (run) => !["queued", "running"].includes(run.state);

// Shows the run in `element` until it ends, and resolves with it then.
export async function follow(run, element, signal) {
  const path = `/v1/runs/${encodeURIComponent(run.id)}`;
  const words = html("span", { role: "status" });
  const meter = html("progress", { "aria-label": "Progress" });
  const trouble = html("div");
  const cancel = writing(button("Cancel", stop));

  async function stop() {
    Object.assign(cancel, { disabled: true, textContent: "Stopping…" });
    trouble.replaceChildren();
    await send("POST", `${path}/cancel`).catch((error) => {
      Object.assign(cancel, { disabled: false, textContent: "Cancel" });
      trouble.replaceChildren(failure(error));
    });
  }

  const hint = html("p", { class: "quiet" }, "Cancelling keeps the best found so far.");
  element.replaceChildren(
    html("div", { class: "following" }, html("div", { class: "bar" }, words, cancel), meter, hint, trouble),
  );
  while (!hasEnded(run)) {
    if (words.textContent !== progressWords(run)) words.textContent = progressWords(run);
    if (shareDone(run)) meter.value = shareDone(run);
    await pause(EVERY_MS, signal);
    run = await get(path, {}, signal).catch((error) => (isOutage(error) ? run : Promise.reject(error)));
  }
  element.replaceChildren();
  return run;
}

export function progressWords({ state, progress }) {
  if (state === "queued") return "Waiting for a worker.";
  if (progress.keeping) return "Finished, and waiting for the store.";
  if (progress.total) return `${figure(progress.done ?? 0)} of ${figure(progress.total)} done.`;
  if (progress.points != null) return `${counted(progress.points, "point")} so far.`;
  if (progress.score == null) return "Working…";
  const { score, score_bound: bound, waiting = 0 } = progress;
  const gap = bound && score ? `, gap ${gapWords(Math.max(0, score - bound) / Math.abs(score))}` : "";
  return `Best so far: waiting ${number(waiting)}, score ${figure(score, 2)}${gap}.`;
}

function shareDone({ started, settings, progress }) {
  if (progress.total) return progress.done / progress.total;
  if (!started || !settings.time_limit || settings.work_limit != null) return 0;
  return Math.min(0.98, Math.max(0, Date.now() - new Date(started)) / 1000 / settings.time_limit);
}
