"""Carrying a plan out: checking it again, binding, evicting and holding room."""
