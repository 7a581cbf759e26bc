"""How a service is watched: its metrics and its log."""
