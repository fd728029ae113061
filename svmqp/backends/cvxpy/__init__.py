"""The solvers that CVXPY drives."""
