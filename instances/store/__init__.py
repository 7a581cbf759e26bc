"""Keeps instances, plans, fronts, runs and named policies, in SQLite or PostgreSQL."""
