"""A throwaway Kubernetes cluster on loopback, for `make cluster`, the tests and the benchmark."""
