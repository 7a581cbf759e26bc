// Which module under pages/ shows which address. Each exports `async function show(root, {params, query, signal})`.

const ROUTES = {
  epochs: "epochs/index.js",
  "epochs/:id": "plan/index.js",
  fronts: "fronts.js",
  "fronts/:digest": "front/index.js",
  "fronts/:digest/:point": "plan/index.js",
  runs: "runs.js",
  "runs/:id": "run.js",
  policies: "policies.js",
  "policies/:name": "policies.js",
};

export function route(pathname) {
  const [section = "epochs", ...rest] = pathname.split("/").filter(Boolean).slice(1);
  for (const [pattern, module] of Object.entries(ROUTES)) {
    const [first, ...names] = pattern.split("/:");
    if (first !== section || names.length !== rest.length) continue;
    return { section, module, params: Object.fromEntries(names.map((name, at) => [name, decoded(rest[at])])) };
  }
  return { section };
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
