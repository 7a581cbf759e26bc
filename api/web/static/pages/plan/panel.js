// A card on the chosen job or node. `fill(chosen)` gives its title and the rest. Closing it gives the focus back.

import { button, html, quiet } from "berth/dom.js";

export function panel(plan, kind, fill) {
  let opener;
  function close() {
    plan.choose({ [kind]: "" });
    opener?.focus();
  }
  const onkeydown = ({ key }) => key === "Escape" && close();
  const element = html("section", {
    class: `card ${kind}-panel`,
    tabindex: -1,
    "aria-label": `The chosen ${kind}`,
    "aria-live": "polite",
    onkeydown,
  });
  plan.on([kind], () => {
    const [name, chosen] = [plan.chosen[kind], plan.named(kind)];
    if (!element.contains(document.activeElement)) opener = document.activeElement;
    element.hidden = !name;
    if (!name) return element.replaceChildren();
    const [title, ...rest] = chosen ? fill(chosen) : [name, quiet(`This plan has no ${kind} of that name.`)];
    element.replaceChildren(
      html("div", { class: "bar" }, html("h2", {}, title), button("Close", close)),
      ...rest.filter(Boolean),
    );
  });
  return element;
}
