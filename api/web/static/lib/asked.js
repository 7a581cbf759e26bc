// Answers that were asked for ahead of the first page. Each serves once, and no later page.

import { token } from "lib/token.js";

let asked = new Map();

export const credentials = () => new Headers(token() ? { Authorization: `Bearer ${token()}` } : {});

export function askAhead(url) {
  const answer = asked && fetch(url, { headers: credentials() });
  answer?.catch(() => {}); // it is for whoever takes it to report
  asked?.set(url, answer);
}

export function takeAsked(url) {
  const answer = asked?.get(url);
  asked?.delete(url);
  return answer;
}

export function dropAsked() {
  asked = null;
}
