"""What stands between a request and its route: who may ask, from where, and for how much."""
