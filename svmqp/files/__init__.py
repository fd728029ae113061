"""Read data from files."""
