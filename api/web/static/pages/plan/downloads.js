// Buttons that save files. `files` maps what each is to its path, or to its path and the name to save it under.

import { button, html } from "berth/dom.js";
import { download } from "lib/api.js";
import { dialog } from "lib/parts.js";
import { failure } from "lib/states.js";

export function downloads(files) {
  function refused(error) {
    const box = dialog(
      "It was not downloaded",
      failure(error),
      html(
        "div",
        { class: "actions" },
        button("Close", () => box.close()),
      ),
    );
  }
  const buttons = Object.entries(files).map(([what, file]) =>
    button(`Download ${what}`, () => download(...[file].flat()).catch(refused)),
  );
  return html("div", { class: "actions" }, buttons);
}
