// Every policy, and the latest changes to any.

import { html, table } from "berth/dom.js";
import { get } from "lib/api.js";
import { when } from "lib/format.js";
import { badge, card, heading, link, primary, scrolling } from "lib/parts.js";
import { linkTo } from "lib/router.js";
import { writing } from "lib/session.js";
import { empty } from "lib/states.js";
import { editDialog } from "./editing.js";
import { activation } from "./parts.js";

const EXAMPLE = { weights: { cost: 1, completion: 1 } };
const ACTIONS = { put: "saved", roll_back: "rolled back", activate: "activated", deactivate: "deactivated" };

export async function showList(root, { query, signal }) {
  const [{ policies, active }, { changes, next }] = await Promise.all([
    get("/v1/policies", {}, signal),
    get("/v1/policy-changes", { limit: 20, before: query.get("before") }, signal),
  ]);
  const create = writing(primary("New policy", () => editDialog({ title: "New policy", policy: EXAMPLE })));
  const about = active
    ? `Dispatchers follow ${active}.`
    : "None is active, so each dispatcher follows its own settings.";
  root.classList.add("policies");
  root.append(heading("Policies", about, create));
  if (!policies.length) {
    const advice = html("p", { class: "quiet" }, "Write one, or adopt a point of ", link("/ui/fronts", "a front"), ".");
    return root.append(empty("No policies yet", "A policy says what makes one plan better than another.", advice));
  }
  const rows = policies.map(({ name, version, created, by, note }) => [
    html("span", {}, link(linkTo("policies", name), name), " ", name === active && badge("active", "good")),
    String(version),
    when(created),
    by,
    note,
    activation(name, active),
  ]);
  const log = changes.map(({ created, by, action, name, version, note }) => [
    when(created),
    by,
    html("span", {}, `${ACTIONS[action]} `, link(linkTo("policies", name), `${name}@${version}`)),
    note,
  ]);
  root.append(
    card("", scrolling(table(["Policy", "Version", "Changed", "By", "Note", "Action"], rows))),
    card("Changes", scrolling(table(["When", "Who", "What", "Note"], log)), next && link(`?before=${next}`, "Older")),
  );
}
