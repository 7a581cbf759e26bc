import { html, quiet } from "berth/dom.js";
import { get } from "lib/api.js";
import { field } from "lib/parts.js";
import { failure } from "lib/states.js";
import { forgetToken, keepToken, token } from "lib/token.js";

const refusal = (words) => html("p", { class: "notice bad", role: "alert" }, words);

export function signIn(main, onSignedIn) {
  const secret = html("input", { type: "password", required: "", autocomplete: "current-password" });
  const lasting = html("input", { type: "checkbox" });
  const trouble = html("div", {}, token() && refusal("The service no longer accepts your token."));
  forgetToken();

  async function onsubmit(event) {
    event.preventDefault();
    try {
      if (/[^ -~]/.test(secret.value.trim())) throw { status: 401 }; // no header can carry it
      keepToken(secret.value.trim(), lasting.checked);
      await get("/v1/status");
      onSignedIn();
    } catch (error) {
      forgetToken();
      trouble.replaceChildren(error.status === 401 ? refusal("The service does not know this token.") : failure(error));
      secret.select();
    }
  }

  main.replaceChildren(
    html(
      "form",
      { class: "card sign-in", onsubmit },
      html("h1", {}, "Sign in"),
      quiet("This service needs a token, which whoever runs it can give you. A read-only one opens every page."),
      field("Token", secret),
      trouble,
      html(
        "div",
        { class: "bar" },
        html("label", {}, lasting, " Remember it in this browser"),
        html("button", { class: "primary" }, "Sign in"),
      ),
    ),
  );
  secret.focus();
}
