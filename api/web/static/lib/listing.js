// One page of a list from the service, newest first, which keeps itself up to date.

import { html } from "berth/dom.js";
import { address, get } from "lib/api.js";
import { link } from "lib/parts.js";
import { poll } from "lib/polling.js";
import { empty } from "lib/states.js";

const EVERY_MS = 2000;
const SIZES = [50, 200, 1000];

// `columns` are [heading, entry => cell, class]. `above(element, entries)` draws over the table, and `none()` gives
// what stands for both while the list is empty.
export async function listing(root, { name, columns, none, above }, { query, signal }) {
  const limit = SIZES.includes(Number(query.get("limit"))) ? Number(query.get("limit")) : SIZES[0];
  const before = query.get("before");
  const [top, rows, foot, news] = [
    html("div"),
    html("tbody"),
    html("div"),
    html("p", { class: "unseen", role: "status" }),
  ];
  const headings = columns.map(([heading, , kind = ""]) => html("th", { scope: "col", class: kind }, heading));
  const table = html(
    "table",
    { class: "listing", "aria-label": name },
    html("thead", {}, html("tr", {}, headings)),
    rows,
  );
  const list = html("section", { class: "card" }, html("div", { class: "scrolls" }, table), foot);
  const nothing = before
    ? empty(`No older ${name}`, html("p", {}, link(location.pathname, "Go to the newest")))
    : none();
  let shown;

  function draw(page) {
    const entries = page[name];
    if (JSON.stringify(page) === JSON.stringify(shown)) return;
    if (shown && !shown[name].length) news.textContent = `The list of ${name} is no longer empty.`;
    if (!shown || !shown.next !== !page.next) foot.replaceChildren(paging(name, limit, before, page.next));
    foot.querySelector("[rel=next]")?.setAttribute("href", pageAddress(limit, page.next));
    shown = page;
    [nothing.hidden, top.hidden, list.hidden] = [entries.length > 0, !entries.length, !entries.length];
    fill(rows, entries, columns);
    if (entries.length) above?.(top, entries);
  }

  const ask = () => get(`/v1/${name}`, { limit, before }, signal);
  const first = await ask();
  root.append(nothing, top, list, news);
  draw(first);
  poll(EVERY_MS * (limit > 200 ? 5 : 1), signal, async () => draw(await ask()));
}

// Rows that have not changed stay in place, and with them the focus and any selected text.
function fill(body, entries, columns) {
  const wanted = new Set(entries.map(({ id }) => id));
  for (const row of [...body.rows]) if (!wanted.has(row.dataset.id)) row.remove();
  entries.forEach((entry, at) => {
    if (body.rows[at]?.dataset.id !== entry.id) body.insertBefore(blankRow(entry, columns), body.rows[at] ?? null);
    columns.forEach(([, cellOf], column) => {
      const [cell, fresh] = [body.rows[at].cells[column], html("td", {}, cellOf(entry))];
      if (cell.textContent !== fresh.textContent) cell.replaceChildren(...fresh.childNodes);
    });
  });
}

function blankRow({ id }, columns) {
  const cells = columns.map(([, , kind = ""]) => html("td", { class: kind }));
  return html("tr", { "data-id": id }, cells);
}

const pageAddress = (limit, before) => address(location.pathname, { before, limit: limit === SIZES[0] ? null : limit });

function paging(name, limit, before, next) {
  const sizes = SIZES.map((size) =>
    size === limit ? html("strong", {}, String(size)) : link(pageAddress(size, before), String(size)),
  );
  return html(
    "nav",
    { class: "bar paging", "aria-label": `Pages of ${name}` },
    html("span", { class: "actions quiet" }, (next || before || limit > SIZES[0]) && ["To a page:", ...sizes]),
    before && html("a", { class: "button", href: pageAddress(limit) }, "Newest"),
    next && html("a", { class: "button", rel: "next" }, "Older"),
  );
}
