"""Every claim of the paper, checked on one data set."""
