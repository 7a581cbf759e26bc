// What the service last said of the caller. The frame has asked before any page is shown.

export const session = { canWrite: true };

// Disables a control that a read-only token can't use, and says why.
export function writing(control) {
  if (!session.canWrite) Object.assign(control, { disabled: true, title: "This needs a read-write token." });
  return control;
}
