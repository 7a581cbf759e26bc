"""What the solvers are called. Reading this loads no compiler."""

SOLVERS = ("auto", "search", "greedy", "cpsat", "milp", "nsga2", "pso")
FRONT_SOLVERS = ("auto", "exact", "nsga2")
DEVICES = ("auto", "cpu", "gpu")
