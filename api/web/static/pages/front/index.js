// A front. The service makes its data while the modules that draw it load.

import { get } from "lib/api.js";

export async function show(root, { params: { digest }, query, signal }) {
  if (!/^sha256:[0-9a-f]{64}$/.test(digest)) throw Object.assign(new Error("there is no such front"), { status: 404 });
  const ask = (path, more) => get(`/ui/data/front${path}`, { front: digest, ...more }, signal);
  const [{ draw }, ...data] = await Promise.all([import("./page.js"), ask(""), ask("/entry")]);
  await draw(root, data, { ask, query, signal });
}
