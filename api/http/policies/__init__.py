"""Named policies: how they differ, which are known, and what one would change."""
