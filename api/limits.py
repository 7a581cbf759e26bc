"""Ranges that the command line and the service both hold their settings to."""

MAX_SEED = 2**31 - 1
MAX_THREADS = 1024
