// The address is the state of a view. The frame listens, and shows the page that it names.

import { address } from "lib/api.js";

export function go(url, { replace = false } = {}) {
  if (replace || new URL(url, location).href === location.href) {
    history.replaceState(null, "", url);
  } else {
    history.replaceState({ scroll: scrollY }, "");
    history.pushState(null, "", url);
  }
  reload();
}

// Shows the page at this address afresh.
export const reload = () => dispatchEvent(new Event("berth:navigate"));

// Replaces the address's query, and neither shows the page again nor adds a step to the history.
export const remember = (query) => history.replaceState(history.state, "", address(location.pathname, query));

export const linkTo = (section, name) => `/ui/${section}/${encodeURIComponent(name).replaceAll("%3A", ":")}`;
