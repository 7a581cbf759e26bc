"""A plan as the data that its page shows."""
