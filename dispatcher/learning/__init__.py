"""Learns from the pods that come and go, and tells each epoch what it has learned."""
