"""What a scheduler is told beyond what jobs state, drawn only from what has happened so far."""
