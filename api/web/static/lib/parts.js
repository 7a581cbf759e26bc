// Pieces that several pages have.

import { button, html } from "berth/dom.js";

// The frame takes the tab's title from this.
export function heading(title, about, ...actions) {
  const words = html("div", {}, html("h1", {}, title), about && html("p", { class: "quiet" }, about));
  return html("div", { class: "heading" }, words, html("div", { class: "actions" }, actions));
}

export const card = (title, ...content) =>
  html("section", { class: "card" }, title && html("h2", {}, title), ...content);

// `tone` is "good", "bad" or neither. The words must say as much as the colour.
export const badge = (words, tone = "") => html("span", { class: `badge ${tone}` }, words);

export const link = (href, ...words) => html("a", { href }, ...words);

export const field = (name, control, hint) =>
  html("label", { class: "field" }, html("span", {}, name), control, hint && html("span", { class: "quiet" }, hint));

// What may be wider than the page. The keyboard can reach it, and with a `name` a screen reader announces it.
export const scrolling = (content, name) =>
  html("div", { class: "scrolls", tabindex: 0, ...(name && { role: "region", "aria-label": name }) }, content);

export function primary(words, onclick) {
  const made = button(words, onclick);
  made.className = "primary";
  return made;
}

// Opens a modal dialog, which is removed when it closes or the page is left.
export function dialog(title, ...content) {
  const box = html("dialog", { "aria-label": title, onclose: () => box.remove() }, html("h2", {}, title), ...content);
  document.body.append(box);
  box.showModal();
  return box;
}
