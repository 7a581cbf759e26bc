"""Learning from history: run times, the jobs to come, and the policy."""
