"""Populations of plans: a genome, its decoder on the CPU and on a GPU, NSGA-II and a particle swarm."""
