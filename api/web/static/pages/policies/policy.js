// One policy: what it says now, and who changed what.

import { html, quiet, table } from "berth/dom.js";
import { get, send } from "lib/api.js";
import { when } from "lib/format.js";
import { badge, card, heading, link, primary, scrolling } from "lib/parts.js";
import { writing } from "lib/session.js";
import { editDialog } from "./editing.js";
import { activation, asText, confirming, pathOf, spelt } from "./parts.js";

export async function showPolicy(root, { params: { name }, query, signal }) {
  const [latest, { versions, next }, { active }] = await Promise.all([
    get(pathOf(name), {}, signal),
    get(`${pathOf(name)}/versions`, { before: query.get("before") }, signal),
    get("/v1/active-policy", {}, signal),
  ]);
  const isActive = active?.name === name;
  const edit = writing(
    primary("Edit", () => editDialog({ title: `Edit ${name}`, policy: latest.policy, seen: latest })),
  );
  const about = `Version ${latest.version}. ${isActive ? "Active: dispatchers follow it." : "Not active."}`;
  const history = versions.map((each) => revision(each, latest, isActive));
  const now = [
    html("pre", {}, asText(latest.policy)),
    quiet("What it leaves out, each epoch sets for itself. Times are seconds."),
  ];
  root.classList.add("policies");
  root.append(
    heading(name, about, activation(name, active?.name), edit),
    html(
      "div",
      { class: "policy-columns" },
      card("What it sets", ...now),
      card("History", ...history, next && link(`?before=${next}`, "Older versions")),
    ),
  );
}

function revision({ name, version, created, by, note, differences }, latest, isActive) {
  const value = (each) => (each === null ? html("span", { class: "quiet" }, "not set") : spelt(each));
  const rows = differences.map(({ field, before, after }) => [html("code", {}, field), value(before), value(after)]);
  const follows = isActive ? ", which dispatchers follow at once" : "";
  const control =
    version === latest.version
      ? badge("latest")
      : confirming(
          "Roll back",
          `Roll back to version ${version}?`,
          `It is saved again as version ${latest.version + 1}${follows}.`,
          () => send("POST", `${pathOf(name)}/rollback`, { version, expected_version: latest.version }),
        );
  const title = html(
    "div",
    {},
    html("h3", {}, `Version ${version}`),
    html("span", { class: "quiet" }, when(created), ` by ${by}`),
  );
  return html(
    "section",
    { class: "revision", "aria-label": `Version ${version}` },
    html("div", { class: "bar" }, title, control),
    note && html("p", {}, note),
    rows.length ? scrolling(table(["Field", "Before", "After"], rows)) : quiet("No field changed."),
  );
}
