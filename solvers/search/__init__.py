"""A compiled local search: simulated annealing over moves that lift a few jobs and put them down again."""
