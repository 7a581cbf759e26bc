"""Pods as evidence for learning: what kind of work each is, how large, and how it ended."""
