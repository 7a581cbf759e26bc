// The epochs that the service has solved, and how their figures have moved.

import { button, copyable, html } from "berth/dom.js";
import { figure } from "berth/words.js";
import { gapWords, when } from "lib/format.js";
import { listing } from "lib/listing.js";
import { badge, heading, link } from "lib/parts.js";
import { linkTo } from "lib/router.js";
import { writing } from "lib/session.js";
import { empty } from "lib/states.js";
import { token } from "lib/token.js";
import { acceptDrops, uploadButton, uploadSample } from "../upload.js";
import { epochName, trends } from "./trends.js";

const count = (heading, name, kind = "") => [
  heading,
  ({ outcome }) => html("span", { class: outcome[name] ? "" : "quiet" }, figure(outcome[name])),
  `number ${kind}`,
];

const COLUMNS = [
  ["Epoch", (epoch) => link(linkTo("epochs", epoch.id), epochName(epoch)), "name"],
  ["Solved", ({ created }) => when(created), "minor"],
  count("Nodes", "nodes", "minor"),
  count("Started", "placed", "minor"),
  count("Waiting", "waiting"),
  count("Evicted", "evicted", "minor"),
  count("Moved", "moved", "minor"),
  count("Launched", "launched", "minor"),
  ["Cost", ({ outcome }) => figure(outcome.objectives.cost ?? 0, 2), "number"],
  ["Gap", ({ outcome }) => (outcome.status === "optimal" ? badge("optimal", "good") : gapWords(outcome.gap)), "number"],
  ["Took", ({ outcome }) => `${figure(outcome.seconds, 2)} s`, "number minor"],
  ["Policy", ({ policy }) => policy && link(linkTo("policies", policy.replace(/@\d+$/, "")), policy), "aside minor"],
  ["By", ({ by }) => by, "aside minor"],
];

export async function show(root, visit) {
  const about = "Each is one solve: a cluster and its queue, and the plan for them. New ones appear by themselves.";
  root.append(heading("Epochs", about, uploadButton("Upload an instance", "solve")));
  acceptDrops("solve", visit.signal);
  await listing(root, { name: "epochs", columns: COLUMNS, none, above: trends(root, visit.signal) }, visit);
}

function none() {
  const header = token() ? ` -H "Authorization: Bearer $BERTH_TOKEN"` : "";
  const sample = writing(button("Try a sample", () => uploadSample("quickstart", "solve")));
  return empty(
    "No epochs yet",
    "An instance is a JSON or YAML file of nodes and jobs. Drop one on this page to solve it.",
    html("p", {}, sample),
    "Whatever a scheduler asks this service to solve appears here too:",
    copyable(`curl${header} --data-binary @epoch.yaml ${location.origin}/v1/solve`),
  );
}
