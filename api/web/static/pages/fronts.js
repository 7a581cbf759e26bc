// The fronts that the service has found.

import { button, html } from "berth/dom.js";
import { figure } from "berth/words.js";
import { when } from "lib/format.js";
import { listing } from "lib/listing.js";
import { badge, heading, link } from "lib/parts.js";
import { linkTo } from "lib/router.js";
import { writing } from "lib/session.js";
import { empty } from "lib/states.js";
import { acceptDrops, uploadButton, uploadSample } from "./upload.js";

const COLUMNS = [
  ["Front", ({ id, label, front }) => link(linkTo("fronts", front), label || `Front ${id.slice(-6)}`), "name"],
  ["Found", ({ created }) => when(created), "minor"],
  ["Objectives", ({ objectives }) => objectives.join(", ")],
  ["Points", ({ points }) => figure(points), "number"],
  ["Proof", ({ complete }) => (complete ? badge("complete", "good") : badge("not proved complete")), "minor"],
  ["By", ({ by }) => by, "aside minor"],
];

export async function show(root, visit) {
  const about = "Each shows what one objective costs in another, as plans of which none beats another in everything.";
  root.append(heading("Fronts", about, uploadButton("Find a front", "pareto")));
  acceptDrops("pareto", visit.signal);
  await listing(root, { name: "fronts", columns: COLUMNS, none }, visit);
}

function none() {
  return empty(
    "No fronts yet",
    "Drop an instance on this page and choose the objectives to trade, such as cost against completion.",
    html("p", {}, writing(button("Try a sample", () => uploadSample("tradeoff", "pareto")))),
  );
}
