"""What the question means: the rules, the objectives, and their lowering to arrays."""
