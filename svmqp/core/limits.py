"""Every limit on the size of an input. docs/limits.md gives the way round each."""

#: Bytes in a data file, after decompression.
MAX_BYTES = 2**32
#: Past `FREE_BYTES`, how many times its own size a compressed file may grow to.
MAX_EXPANSION = 200
FREE_BYTES = 2**28
#: Bytes in one line of a text file.
MAX_LINE_BYTES = 2**26
#: Columns of a table.
MAX_COLUMNS = 1_000_000
#: The largest feature index in LIBSVM text.
MAX_INDEX = 100_000_000
#: Classes in a label column.
MAX_CLASSES = 1_000
#: Characters in the name of a class.
MAX_LABEL_LENGTH = 250
#: Categories in a feature column, and in one that looks like an id, a date or free text.
MAX_CATEGORIES = 10_000
MAX_SUSPECT_CATEGORIES = 1_000
#: Entries of a dense table, as read and after one-hot coding or scaling: 4 GB.
MAX_DENSE_CELLS = 500_000_000
#: Rows for which an n × n kernel matrix is formed: 5 GB, before the copy that a factor needs.
MAX_KERNEL_ROWS = 25_000
#: The same for a CVXPY problem, which takes over twenty times its matrix: 18 GB.
MAX_CVXPY_KERNEL_ROWS = 10_000
#: Non-zero features in a CVXPY problem.
MAX_CVXPY_ENTRIES = 100_000_000
#: Entries of a `Solution.w`, where most of them are for empty columns.
MAX_PADDED_WEIGHTS = 2**22
