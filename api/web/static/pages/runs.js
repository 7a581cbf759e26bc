// Work that goes on after the request that started it.

import { html } from "berth/dom.js";
import { when } from "lib/format.js";
import { listing } from "lib/listing.js";
import { heading, link } from "lib/parts.js";
import { linkTo } from "lib/router.js";
import { hasEnded, progressWords } from "lib/runs.js";
import { empty } from "lib/states.js";
import { kindName, resultOf, runName, stateBadge, took } from "./run.js";
import { acceptDrops, uploadButton } from "./upload.js";

const COLUMNS = [
  ["Run", (run) => link(linkTo("runs", run.id), runName(run)), "name"],
  ["Kind", kindName, "minor"],
  ["State", stateBadge],
  ["Asked", ({ created }) => when(created), "minor"],
  ["Took", took, "number minor"],
  ["Outcome", outcome, "outcome"],
  ["By", ({ by }) => by, "aside minor"],
];

export async function show(root, visit) {
  const about = "Long work, which you can follow, leave and come back to, or cancel and keep the best so far.";
  root.append(heading("Runs", about, uploadButton("Start a run", "solve")));
  acceptDrops("solve", visit.signal);
  const none = () =>
    empty(
      "No runs yet",
      "Solves, fronts and what-ifs that are started from these pages, or under /v1/runs, appear here.",
    );
  await listing(root, { name: "runs", columns: COLUMNS, none }, visit);
}

function outcome(run) {
  const result = resultOf(run);
  if (result) return link(result.href, `Open the ${result.noun}`);
  return html("span", { class: "quiet" }, hasEnded(run) ? run.error : progressWords(run));
}
