mode: dispatch
