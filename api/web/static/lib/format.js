// Times and figures, beyond those that the report spells.

import { html } from "berth/dom.js";

const dayAndTime = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" };
const moments = new Intl.DateTimeFormat("en-US", { ...dayAndTime, hourCycle: "h23" });
const short = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

export const moment = (time) => moments.format(new Date(time));

// In the reader's time zone, which the tooltip names.
export const when = (time) =>
  html("time", { class: "unbroken", datetime: time, title: new Date(time).toString() }, moment(time));

export const number = (value) => short.format(value);

// Rounded up, so that it is still a bound.
export const gapWords = (gap) => (gap == null ? "no bound" : `${number(Math.ceil(gap * 1e4 - 1e-6) / 100 || 0)}%`);

export const sentence = (words) =>
  words.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1)).replace(/(?<![.?!])$/, ".");
