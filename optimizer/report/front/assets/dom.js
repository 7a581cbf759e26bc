// Elements are built from nodes and never from markup, so that users' names stay text.

const SVG = "http://www.w3.org/2000/svg";

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(SVG, tag), attributes, children);

export const quiet = (words) => html("p", { class: "quiet" }, words);

export const button = (words, onclick) => html("button", { type: "button", onclick }, words);

export function select(labels, onChoose) {
  const options = labels.map((label, value) => html("option", { value }, label));
  return html("select", { onchange: (event) => onChoose(Number(event.target.value)) }, options);
}

// A column with nothing in it is left out.
export function table(headings, rows, numeric = []) {
  const kept = [...headings.keys()].filter((column) => rows.some((cells) => cells[column]));
  const row = (tag, cells) =>
    html(
      "tr",
      {},
      kept.map((column) => html(tag, numeric.includes(column) ? { class: "number" } : {}, cells[column])),
    );
  const body = rows.map((cells) => row("td", cells));
  return html("table", {}, html("thead", {}, row("th", headings)), html("tbody", {}, body));
}

export function copyable(text) {
  const block = html(
    "pre",
    {},
    text.split(/(--[a-z]+)/).map((part, at) => (at % 2 ? html("span", {}, part) : part)),
  );
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(block);
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected";
    }
  });
  return html("div", { class: "copyable" }, block, copy);
}

// Calls back when the element's width changes.
export function onResize(element, callback) {
  let width;
  queueMicrotask(() => (width = element.clientWidth));
  new ResizeObserver(() => {
    if (element.isConnected && width !== (width = element.clientWidth)) callback();
  }).observe(element);
}
