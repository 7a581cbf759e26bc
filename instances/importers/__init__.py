"""Instances from other people's formats."""
