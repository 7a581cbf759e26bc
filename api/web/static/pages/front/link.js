// A front's state as a query: point=3&against=0&x=cost&y=sla&limits=cost:..250,sla:1..4.
// What makes no sense is ignored.

export function fromLink(query, { objectives, points }) {
  const axis = (name) => objectives.findIndex((objective) => objective.name === name);
  const point = (name) =>
    /^\d+$/.test(query.get(name)) && points[Number(query.get(name))] ? Number(query.get(name)) : null;
  const given = axis(query.get("y"));
  const x = axis(query.get("x")) >= 0 ? axis(query.get("x")) : Number(given === 0);
  const ranges = [];
  for (const limit of query.get("limits")?.split(",") ?? []) {
    const [, name, ...ends] = /^(\w+):(.*?)\.\.(.*)$/.exec(limit) ?? [];
    const range = ends.map((end, at) => (end === "" ? [-Infinity, Infinity][at] : Number(end)));
    if (axis(name) >= 0 && !range.some(Number.isNaN)) ranges[axis(name)] = range;
  }
  return {
    chosen: point("point"),
    pinned: point("against"),
    axes: [x, given < 0 || given === x ? Number(x === 0) : given],
    ranges,
  };
}

export function toLink({ chosen, other, axes, ranges }, { objectives }) {
  const [x, y] = axes.map((axis) => objectives[axis].name);
  const spelt = (range) => range.map((end) => (Number.isFinite(end) ? end : "")).join("..");
  const limits = objectives.flatMap(({ name }, at) => (ranges[at] ? [`${name}:${spelt(ranges[at])}`] : []));
  return { point: chosen, against: other, x, y, limits: limits.join(",") };
}
