"""The atlas: the known equivalences between formulations, each checked on a data set."""
