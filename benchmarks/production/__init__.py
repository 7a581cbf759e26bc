"""The service as it is run: under load, killed, fuzzed, and seen through its pages."""
