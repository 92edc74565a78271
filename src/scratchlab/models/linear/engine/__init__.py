"""The solvers of the linear classifiers, and the data structures that make them fast."""
