// What stands in a view's place while there is nothing to show. Each gives an element.

import { button, html } from "berth/dom.js";
import { sentence } from "lib/format.js";

const TITLES = {
  0: "The service can't be reached",
  403: "Not allowed",
  404: "Not found",
  413: "Too large",
  422: "Berth can't use this",
  429: "The service is busy",
  503: "Not available just now",
};

export function empty(title, ...advice) {
  const parts = advice.map((part) => (typeof part === "string" ? html("p", { class: "quiet" }, part) : part));
  return html("div", { class: "empty" }, html("h2", {}, title), parts);
}

export const loading = (words = "Loading…") => html("p", { class: "loading", role: "status" }, words);

export function failure(error, retry) {
  const flaws = (error.flaws ?? []).map(({ place, cause }) =>
    html("li", {}, place && html("code", {}, place), place && ": ", cause),
  );
  return html(
    "div",
    { class: "notice bad", role: "alert" },
    html("strong", {}, TITLES[error.status] ?? "Something went wrong"),
    flaws.length ? html("ul", { tabindex: 0 }, flaws) : html("p", {}, sentence(error.message)),
    retry && button("Try again", retry),
  );
}
