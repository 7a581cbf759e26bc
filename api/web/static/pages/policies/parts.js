// What the list, a policy's page and the dialogs share.

import { button, html } from "berth/dom.js";
import { send } from "lib/api.js";
import { dialog, primary } from "lib/parts.js";
import { reload } from "lib/router.js";
import { writing } from "lib/session.js";
import { failure } from "lib/states.js";

export const pathOf = (name) => `/v1/policies/${encodeURIComponent(name)}`;

const isMap = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

export function spelt(value) {
  if (Array.isArray(value)) return `[${value.map(spelt).join(", ")}]`;
  if (isMap(value))
    return `{${Object.entries(value)
      .map(([key, each]) => `${key}: ${spelt(each)}`)
      .join(", ")}}`;
  return typeof value === "string" && /^(disruption|missed|waiting|none|node)$/.test(value)
    ? value
    : JSON.stringify(value);
}

// As a policy file, in YAML.
export function asText(policy) {
  const lines = Object.entries(policy).flatMap(([key, value]) =>
    isMap(value) && Object.keys(value).length
      ? [`${key}:`, ...Object.entries(value).map(([name, each]) => `  ${name}: ${spelt(each)}`)]
      : key === "when" && value.length
        ? ["when:", ...value.map((each) => `  - ${spelt(each)}`)]
        : [`${key}: ${spelt(value)}`],
  );
  return lines.join("\n") || "{}";
}

// A button for something that dispatchers will act on, so it asks first.
export function confirming(label, title, words, act) {
  function ask() {
    const trouble = html("div");
    const yes = primary(label, async () => {
      yes.disabled = true;
      try {
        await act();
        box.close();
        reload();
      } catch (error) {
        trouble.replaceChildren(failure(error));
        yes.disabled = false;
      }
    });
    const no = button("Cancel", () => box.close());
    const box = dialog(title, html("p", {}, words), trouble, html("div", { class: "actions" }, no, yes));
  }
  return writing(button(label, ask));
}

export function activation(name, active) {
  if (name === active) {
    const words = "Each dispatcher goes back to the policy in its own settings.";
    return confirming("Deactivate", `Deactivate ${name}?`, words, () => send("DELETE", "/v1/active-policy"));
  }
  const words = `Dispatchers follow it${active ? ` in place of ${active}` : ""} at once, and its later versions too.`;
  return confirming("Activate", `Activate ${name}?`, words, () => send("PUT", "/v1/active-policy", { name }));
}
