// Numbers, times and names, as the terminal spells them.

const formats = [];

export function figure(value, decimals = 0) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return (formats[decimals] ??= new Intl.NumberFormat("en-US", digits)).format(value);
}

export const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;

export function some(names, most) {
  if (names.length <= most + 1) return names.join(", ");
  return `${names.slice(0, most).join(", ")}, …`;
}

export function duration(hours) {
  const minutes = Math.round(hours * 60);
  if (minutes < 2) return `${Math.round(hours * 3600)}s`;
  return (minutes >= 60 ? `${figure(Math.floor(minutes / 60))}h` : "") + (minutes % 60 ? `${minutes % 60}m` : "");
}

export function pointName(front, index) {
  const { marks } = front.points[index];
  return `point ${index}${marks.length ? ` (${marks.join(", ")})` : ""}`;
}

export const valueOf = (objective, index) => figure(objective.values[index], objective.decimals);

// A limit that was dragged, to as many decimals as a thousandth of the objective's range needs.
export function rounded({ values }, limit) {
  const step = (Math.max(...values) - Math.min(...values) || 1) / 1000;
  return Number(limit.toFixed(Math.min(12, Math.max(0, Math.ceil(-Math.log10(step))))));
}
