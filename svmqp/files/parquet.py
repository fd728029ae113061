"""The table in a Parquet file."""

from __future__ import annotations

from svmqp.files.extras import require, unreadable
from svmqp.files.grid import Grid, frame_grid, require_cells
from svmqp.files.numerals import Mark, squeezed
from svmqp.files.source import require_size


def parquet_grid(data: bytes, mark: Mark) -> Grid:
    arrow, parquet = (require(name, "Parquet") for name in ("pyarrow", "pyarrow.parquet"))
    with unreadable("Parquet file"):
        about = parquet.read_metadata(arrow.BufferReader(data))
        groups = [about.row_group(i) for i in range(about.num_row_groups)]
        chunks = [group.column(j) for group in groups for j in range(group.num_columns)]
        require_cells(sum(group.num_rows for group in groups), about.num_columns)
        # A run of equal values takes next to no room until it is read.
        size = sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
        require_size(size, len(data), "save it as CSV")
        schema = about.schema.to_arrow_schema()
        file = parquet.ParquetFile(
            arrow.BufferReader(data), read_dictionary=range(about.num_columns)
        )
        frame = file.read(use_threads=False).to_pandas(ignore_metadata=True, use_threads=False)
        # pandas saves its index last, where the label is looked for. CSV has it first.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        order = sorted(range(frame.shape[1]), key=lambda j: frame.columns[j] not in index)
    names = [squeezed(frame.columns[j]) for j in order]
    names = ["" if name.startswith("__index_level_") else name for name in names]
    return frame_grid(frame.iloc[:, order], names, mark)
