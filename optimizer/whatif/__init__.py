"""What a change to the cluster, the work or the policy would do to an epoch."""
