"""What the dispatcher reports: to pods, to Prometheus, to the log and to disk."""
