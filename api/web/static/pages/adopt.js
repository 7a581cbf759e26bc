// Makes a point of a front a named policy, after a preview on recent epochs.

import { editDialog } from "./policies/editing.js";

// `words` say the trade that `policy` makes. Returns the dialog.
export const adoptDialog = ({ policy, words }) =>
  editDialog({ title: "Adopt as policy", policy, words, previewNow: true });
