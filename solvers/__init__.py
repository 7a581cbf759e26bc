"""Finding good assignments for a `Problem`, and proving how good they are."""
