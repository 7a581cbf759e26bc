// What the reader of a front has chosen. Every change calls `onChange`.

export class State {
  constructor(front, { chosen, pinned = null, axes = [0, 1], ranges = [] } = {}) {
    this.front = front;
    this.all = front.points.map((_, index) => index);
    this.chosen = chosen ?? front.picked ?? front.knee;
    this.pinned = pinned; // the point to compare with, once the reader names one
    this.axes = axes; // the objectives across and up
    this.onChange = () => {};
    this.narrow(ranges); // by objective: [least, most], or nothing
  }

  get pair() {
    return `${this.chosen} ${this.other}`;
  }

  // Whether the details of the chosen point and the other are there.
  get described() {
    return this.describedPair === this.pair;
  }

  get other() {
    const { current, knee, objectives } = this.front;
    const candidates = [this.pinned, current?.point, knee, ...objectives.map((objective) => objective.best), 0, 1];
    return candidates.find((index) => index !== this.chosen && this.front.points[index]) ?? null;
  }

  choose(index, asOther = false) {
    this[asOther ? "pinned" : "chosen"] = index;
    this.onChange();
  }

  plot(at, objective) {
    if (this.axes[1 - at] === objective) this.axes[1 - at] = this.axes[at];
    this.axes[at] = objective;
    this.onChange();
  }

  // Of the points in range, the one with the least sum of the objectives, each scaled over those points.
  get compromise() {
    const sums = this.shown.map(() => 0);
    for (const objective of this.front.objectives) {
      const values = this.shown.map((index) => objective.values[index]);
      const span = Math.max(...values) - Math.min(...values) || 1;
      values.forEach((value, at) => (sums[at] += value / span));
    }
    return this.shown[sums.indexOf(Math.min(...sums))];
  }

  neighbour(direction) {
    if (direction > 0) return this.shown.find((index) => index > this.chosen);
    return this.shown.findLast((index) => index < this.chosen);
  }

  step(direction) {
    this.choose(this.neighbour(direction) ?? this.chosen);
  }

  narrow(ranges) {
    const within = (range, value) => !range || (range[0] <= value && value <= range[1]);
    this.ranges = ranges;
    this.shown = this.all.filter((index) =>
      this.front.objectives.every((objective, axis) => within(ranges[axis], objective.values[index])),
    );
    this.onChange();
  }

  narrowOne(axis, range) {
    this.narrow(Object.assign([...this.ranges], { [axis]: range }));
  }
}
