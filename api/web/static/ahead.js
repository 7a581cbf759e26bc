// Runs before the rest has loaded, so that the service makes a page's data while the browser gets ready to draw it.

import { askAhead } from "lib/asked.js";
import { route } from "./routes.js";

const { module, params } = route(location.pathname);
const ask = (path, query) => askAhead(`${path}?${new URLSearchParams(query)}`);

if (module === "plan/index.js") {
  ask("/ui/data/plan", params.id ? { epoch: params.id } : { front: params.digest, point: params.point });
} else if (module === "front/index.js") {
  ask("/ui/data/front", { front: params.digest });
}

// All at once: left to itself, a browser finds a module's imports only when it has the module.
for (const href of JSON.parse(document.getElementById("modules").textContent)[module] ?? []) {
  document.head.append(Object.assign(document.createElement("link"), { rel: "modulepreload", href }));
}
