"""The solvers of the support vector machines."""
