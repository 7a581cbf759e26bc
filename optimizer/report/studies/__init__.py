"""Sweeps, sizing and the worth of a GPU. Each module gives the `blocks` of a report and a `sheet`."""
