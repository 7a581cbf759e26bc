"""Nodes and jobs as tables, the way planners keep them."""

from instances.importers.worksheets.joining import read_tables

__all__ = ["read_tables"]
