"""The threshold a of a classifier, and whether two solutions correspond."""
