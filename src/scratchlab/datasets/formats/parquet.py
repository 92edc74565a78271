"""Parquet, whose columns have types of their own."""

import pyarrow as pa
lazy from pyarrow import parquet

from scratchlab.datasets.formats.decompression import MEGABYTE, check_size
from scratchlab.datasets.raw_table import RawTable, build_table, check_shape
from scratchlab.errors import InputError


def read_parquet(content: bytes | bytearray, source: str) -> RawTable:
    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        check_shape(source, file.metadata.num_rows, file.metadata.num_columns)
        groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
        if any(field.type.num_fields for field in file.schema_arrow):  # a list's items count too
            chunks = (group.column(index) for group in groups for index in range(group.num_columns))
            check_shape(source, sum(chunk.num_values for chunk in chunks), 1)
        encoded_size = sum(group.total_byte_size for group in groups)
        check_size(source, len(content), encoded_size)
        # The metadata does not tell how far a dictionary expands, so batches are measured. No
        # value is longer than `encoded_size`.
        batch_size = min(max(100 * MEGABYTE // (encoded_size + 1), 256), 65_536)
        schema = pa.schema(
            (field.name, field.type.value_type) if pa.types.is_dictionary(field.type) else field
            for field in file.schema_arrow
        )
        batches, size = [], 0
        for batch in file.iter_batches(batch_size):
            batches.append(batch if batch.schema == schema else batch.cast(schema))
            size += batches[-1].get_total_buffer_size()
            check_size(source, len(content), size)
        table = pa.Table.from_batches(batches, schema)
        table.validate(full=True)
        # pandas stores an unnamed index under a name of this form.
        names = table.column_names
        table = table.drop_columns([name for name in names if name.startswith("__index_level_")])
        return build_table(
            source, table.column_names, (array.combine_chunks() for array in table.columns)
        )
    except pa.ArrowException, OSError, UnicodeError:
        raise InputError(f"{source} is a corrupt or truncated Parquet file.") from None
