"""Whether two solutions correspond, from which ε on, and at which parameters."""
