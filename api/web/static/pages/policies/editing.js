// The dialog in which a policy is written, previewed, saved and activated.

import { button, html, quiet } from "berth/dom.js";
import { get, send } from "lib/api.js";
import { dialog, field } from "lib/parts.js";
import { go, linkTo, reload } from "lib/router.js";
import { session, writing } from "lib/session.js";
import { failure } from "lib/states.js";
import { asText, pathOf } from "./parts.js";
import { runPreview } from "./preview.js";

const NAME = "[A-Za-z0-9][A-Za-z0-9._\\-]{0,62}";

// `seen` is the version being edited. Without one, the dialog asks for a name.
export function editDialog({ title, policy, words, seen, previewNow = false }) {
  const text = html(
    "textarea",
    { rows: 8, spellcheck: "false", class: "policy-text", oninput: outdate },
    asText(policy),
  );
  const name = html("input", { required: "", pattern: NAME, autocomplete: "off", oninput: warn });
  const note = html("input", { maxlength: 500 });
  const activate = html("input", { type: "checkbox" });
  const [results, trouble, effect] = [html("div"), html("div"), html("p", { role: "status" })];
  const save = writing(html("button", { type: "submit", class: "primary" }, "Save"));
  const close = button("Close", () => box.close());
  let previewing = new AbortController();
  let known = { policies: [], active: null };
  let saved; // by an attempt whose activation then failed

  const chosen = () => seen?.name ?? name.value;
  const latest = () =>
    (saved?.name === chosen() ? saved : seen) ?? known.policies.find((each) => each.name === chosen());

  function warn() {
    const follows = chosen() === known.active ? " It is active, so dispatchers follow it at once." : "";
    effect.textContent = latest() ? `This saves version ${latest().version + 1} of ${chosen()}.${follows}` : "";
    activate.parentElement.hidden = Boolean(follows);
  }

  function outdate() {
    previewing.abort();
    results.replaceChildren();
  }

  function preview() {
    outdate();
    runPreview(text.value, results, (previewing = new AbortController()).signal);
  }

  async function submit(event) {
    event.preventDefault();
    save.disabled = true;
    try {
      const edit = { policy: text.value, note: note.value, expected_version: latest()?.version ?? 0 };
      if (saved?.name !== chosen() || saved.text !== text.value) {
        saved = { ...(await send("PUT", pathOf(chosen()), edit)), text: edit.policy };
      }
      if (activate.checked) await send("PUT", "/v1/active-policy", { name: saved.name });
      box.close();
      seen ? reload() : go(linkTo("policies", saved.name));
    } catch (error) {
      trouble.replaceChildren(error.status === 409 ? conflict(error) : failure(error));
      trouble.scrollIntoView({ block: "nearest" });
      save.disabled = false;
    }
  }

  const source = field("Policy", text, "YAML or JSON, as in a policy file: ranking, weights, limits and the rest.");
  const form = html(
    "form",
    { onsubmit: submit },
    words && html("p", {}, words),
    words ? html("details", {}, html("summary", {}, "Show or edit the policy"), source) : source,
    html("p", {}, writing(button("Preview on recent epochs", preview))),
    results,
    !seen && field("Name", name, "Letters, digits, dots, hyphens and underscores."),
    field("Note", note, "Why, for the history."),
    html("label", {}, activate, " Activate it, so that dispatchers follow it"),
    trouble,
    html("div", { class: "actions" }, effect, close, save),
  );
  const box = dialog(title, form);
  box.classList.add("policy-dialog");
  box.addEventListener("close", () => previewing.abort());
  get("/v1/policies").then(
    (found) => ((known = found), warn()),
    (error) => trouble.replaceChildren(failure(error)),
  );
  if (!session.canWrite) results.append(quiet("Previewing and saving need a read-write token."));
  else if (previewNow) preview();
  return box;
}

function conflict({ message }) {
  const advice = "Nothing was saved. Copy your text, then open the policy again to see their change.";
  const parts = [html("strong", {}, "Somebody changed it first"), html("p", {}, `${message}. ${advice}`)];
  return html("div", { class: "notice bad", role: "alert" }, parts);
}
