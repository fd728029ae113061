"""Many solves at once: planned, run in supervised processes, and kept in a checkpoint."""
