"""Berth as a Kubernetes scheduler: watch, take a snapshot, ask for a plan, evict, bind."""
