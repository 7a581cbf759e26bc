"""The connection to a cluster: requests, watches and the lease."""
