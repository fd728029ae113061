"""Every limit on the size of an input. docs/limits.md gives the way round each."""

#: Bytes in a data file, after decompression.
MAX_BYTES = 2**32
#: Bytes in one line of a text file.
MAX_LINE_BYTES = 2**26
#: Columns of a table.
MAX_COLUMNS = 1_000_000
#: The largest feature index in LIBSVM text.
MAX_INDEX = 100_000_000
#: Classes in a label column.
MAX_CLASSES = 1_000
#: Categories in a feature column.
MAX_CATEGORIES = 10_000
#: Entries of a dense table, after one-hot coding or scaling: 4 GB.
MAX_DENSE_CELLS = 500_000_000
#: Rows for which an n × n kernel matrix is formed: 5 GB, before the copy that a factor needs.
MAX_KERNEL_ROWS = 25_000
