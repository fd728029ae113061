"""One linear problem whose rows are spread over Dask's chunks. Internal; see docs/distributed.md.

`chunks` runs a pass over the data, and `problem` states the terms of one chunk. `solve` alternates
`smoothing`, which finds the terms that matter, with `gathering`, which solves for them exactly.
`gap` checks each answer on all the rows.
"""
