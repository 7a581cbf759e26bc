"""Replay: a cluster and its jobs over time, under one scheduler or another."""
