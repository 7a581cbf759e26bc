// A plan: an epoch's, or a point of a front. The service makes its data while the modules that draw it load.

import { get } from "lib/api.js";

export async function show(root, { params, query, signal }) {
  const named = params.id
    ? /^[\w-]{1,64}$/.test(params.id)
    : /^sha256:[0-9a-f]{64}\/\d+$/.test(`${params.digest}/${params.point}`);
  if (!named) throw Object.assign(new Error("there is no such plan"), { status: 404 });
  const source = params.id ? { epoch: params.id } : { front: params.digest, point: params.point };
  const data = get("/ui/data/plan", source, signal);
  await Promise.all([data, import("./page.js").then(({ draw }) => draw(root, data, { source, query, signal }))]);
}
