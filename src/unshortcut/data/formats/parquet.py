"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.data import limits
from unshortcut.data.cells import convert_to_text, is_missing
from unshortcut.data.formats.base import FORMATS, TableFormat

#: The key of `DataFrame.attrs` for the input's pandas metadata, which identifies the index columns.
_METADATA_ATTRIBUTE = "parquet_pandas_metadata"
_MIN_BYTES_PER_VALUE = 4
_ROWS_PER_MEASUREMENT = 512


def read_parquet(path: Path, config: DatasetConfig, notes: list[str]) -> Iterator[pd.DataFrame]:
    """Yield the rows of `path` with their Arrow types. `config` and `notes` are unused."""
    _check_decoded_size(path)
    with pq.ParquetFile(path) as file:
        pandas_metadata = (file.schema_arrow.metadata or {}).get(b"pandas")
        batches = file.iter_batches(limits.ROWS_PER_CHUNK) if file.metadata.num_rows else [file.read()]
        for batch in batches:
            frame = batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
            if pandas_metadata:
                frame.attrs[_METADATA_ATTRIBUTE] = pandas_metadata.decode()
            yield frame


def write_parquet(path: Path, frames: Iterator[pd.DataFrame]) -> None:
    """Write `frames` to `path`. Each column gets a type that holds its values in every frame."""
    # The schema is known only after the last frame, so the frames wait on disk.
    with TemporaryDirectory(dir=path.parent, prefix=path.name) as directory:
        schemas = {}
        metadata = {}
        for index, frame in enumerate(frames):
            table = pa.table({str(name): _build_array(column) for name, column in frame.items()})
            chunk_path = Path(directory, f"{index}.arrows")
            with chunk_path.open("wb") as file, pa.ipc.new_stream(file, table.schema) as stream:
                stream.write_table(table)
            schemas[chunk_path] = table.schema
            if _METADATA_ATTRIBUTE in frame.attrs:
                metadata["pandas"] = frame.attrs[_METADATA_ATTRIBUTE]
        fields = [_unify_fields(fields) for fields in zip(*schemas.values(), strict=True)]
        schema = pa.schema(fields, metadata or None)
        try:
            with pq.ParquetWriter(path, schema) as writer:
                for chunk_path in schemas:
                    table = pa.ipc.open_stream(chunk_path.read_bytes()).read_all()
                    arrays = [_cast_array(table[field.name], field.type) for field in schema]
                    writer.write_table(pa.table(arrays, schema=schema))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InputError(f"Parquet cannot hold these rows unchanged: {error}.\nWrite .jsonl.") from error


def _check_decoded_size(path: Path) -> None:
    """Dictionary and run-length encoding let a few bytes decode to gigabytes."""
    metadata = pq.read_metadata(path)
    chunks = [
        metadata.row_group(group).column(column)
        for group in range(metadata.num_row_groups)
        for column in range(metadata.num_columns)
    ]
    min_sizes = (
        max(chunk.total_uncompressed_size, chunk.num_values * _MIN_BYTES_PER_VALUE) for chunk in chunks
    )
    limits.check_file_size(sum(min_sizes), path)
    dictionary_columns = {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page}
    byte_count = 0
    with pq.ParquetFile(path, read_dictionary=dictionary_columns) as file:
        # Arrow cannot read a nested dictionary column across row groups.
        for group in range(metadata.num_row_groups):
            for batch in file.iter_batches(_ROWS_PER_MEASUREMENT, row_groups=[group]):
                byte_count += sum(map(_measure_decoded_bytes, batch.columns))
                limits.check_file_size(byte_count, path)


def _measure_decoded_bytes(array: Any) -> int:
    if isinstance(array, pa.DictionaryArray):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if isinstance(array, pa.StructArray):
        return sum(map(_measure_decoded_bytes, array.flatten()))
    if isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return _measure_decoded_bytes(array.values)
    return int(array.nbytes)


def _build_array(column: pd.Series) -> Any:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return _build_string_array(column.tolist())


def _build_string_array(cells: list[Any]) -> Any:
    return pa.array([None if is_missing(cell) else convert_to_text(cell) for cell in cells], pa.string())


def _unify_fields(fields: tuple[Any, ...]) -> Any:
    """A column without a common type, or without any value, is stored as strings."""
    string_field = fields[0].with_type(pa.string())
    try:
        (field,) = pa.unify_schemas([pa.schema([field]) for field in fields], promote_options="permissive")
    except pa.ArrowException:
        return string_field
    return string_field if pa.types.is_null(field.type) else field


def _cast_array(array: Any, target_type: Any) -> Any:
    if target_type == pa.string() and array.type != target_type:
        return _build_string_array(array.to_pylist())
    return array.cast(target_type)


FORMATS.register("parquet")(TableFormat(read_parquet, write_parquet))
