"""Reading data files. `read` has the entry points, and takes a file through these steps.

1. `source` turns a path into text. `frames` opens workbooks, Parquet and DataFrames instead.
2. `libsvm` reads LIBSVM text into a sparse matrix. For a table, `dialect` finds the separator,
   `header` the names, and `delimited` has pandas split the rows into `Column` objects.
3. For a training table, `design_matrix` decides how each column is coded, by the tests in
   `column_kinds`, and records it in a `Recipe`. For any other, `matching` finds training's columns.
4. `design_matrix` applies the recipe to the columns, which gives X. `labels` gives y.
"""
