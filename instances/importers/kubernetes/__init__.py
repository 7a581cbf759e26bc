"""Kubernetes objects as an instance. The dispatcher and `berth import kubernetes` read them with the same code."""
