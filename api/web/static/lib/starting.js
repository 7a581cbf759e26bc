// What the forms that start a run share.

import { html } from "berth/dom.js";
import { go, linkTo } from "lib/router.js";
import { failure } from "lib/states.js";

const MAX_LABEL = 200;

export const asLabel = (words) => words.slice(0, MAX_LABEL).toWellFormed();

export const labelInput = (attributes) => html("input", { maxlength: MAX_LABEL, ...attributes });

// A form's `onsubmit`. `begin()` gives the new run, whose page takes over; a refusal is shown in `trouble`.
export const starting = (button, trouble, begin) => async (event) => {
  event.preventDefault();
  button.disabled = true;
  try {
    const run = await begin();
    if (button.isConnected) go(`${linkTo("runs", run.id)}?then=result`);
  } catch (error) {
    trouble.replaceChildren(failure(error));
    button.disabled = false;
    button.focus();
  }
};
