"""The reader of Delta tables.

`deltalake` replays the log, and says which files make up the table and which of their rows are deleted. The files are
then read here, one by one. The library's own readers will not do: the one for Arrow datasets refuses deletion vectors
and column mapping, and `scan` gives the rows in no fixed order, whereas a piece is read more than once.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow.fs import LocalFileSystem

from report.data.cells import BATCH_ROWS, SAMPLE_ROWS, ColumnFilter, PieceReader, RawTable, wanted_positions
from report.data.parquet import at_least_one_column, sample_first_batch, to_raw_tables
from report.data.spelling import tidy_text
from report.errors import InputError, quote_names

if TYPE_CHECKING:
    from deltalake import DeltaTable

# These features of the Delta protocol are handled here. `deltalake` lists the others that leave the files plain.
_OWN_READER_FEATURES = {"columnMapping", "deletionVectors"}
_PHYSICAL_NAME = b"delta.columnMapping.physicalName"
_COLUMN_ID = b"delta.columnMapping.id"
_PARQUET_FIELD_ID = b"PARQUET:field_id"


@dataclass(frozen=True)
class _DeltaFile:
    """One Parquet file of a Delta table, with what the log says of it."""

    path: Path
    schema: pa.Schema
    """The table's columns, under the names that the user knows."""
    column_mapping: str
    """How the file's columns are matched with those: "none", or else by physical "name" or by "id"."""
    partitions: Mapping[str, pa.Scalar]
    """The columns that have one value in the whole file, which only the log holds."""
    deleted_rows: np.ndarray
    """The sorted positions of the rows that are still in the file, but no longer in the table."""

    def count_rows(self) -> int:
        """Return the number of rows that are not deleted."""
        return int(self._open().count_rows()) - len(self.deleted_rows)

    def iter_batches(self, names: Sequence[str], batch_rows: int) -> Iterator[pa.RecordBatch]:
        """Yield these columns of the rows that are not deleted. A column that is newer than the file is empty."""
        fragment = self._open()
        stored_fields = self._stored_fields(names, fragment.physical_schema)
        stored_schema = pa.schema(stored_fields.values())
        n_rows_before = 0
        for batch in fragment.to_batches(schema=stored_schema, batch_size=batch_rows, batch_readahead=1):
            columns = {}
            for name in names:
                arrow_type = self.schema.field(name).type
                if name in self.partitions:
                    columns[name] = pa.repeat(self.partitions[name].cast(arrow_type), len(batch))
                else:
                    columns[name] = batch.column(stored_fields[name].name).view(arrow_type)
            yield self._drop_deleted_rows(pa.record_batch(columns), n_rows_before)
            n_rows_before += len(batch)

    def _open(self) -> ds.ParquetFileFragment:
        # In nanoseconds, Spark's timestamps would overflow past the year 2262.
        parquet = ds.ParquetFileFormat(coerce_int96_timestamp_unit="us")
        return parquet.make_fragment(str(self.path), LocalFileSystem())

    def _stored_fields(self, names: Sequence[str], file_schema: pa.Schema) -> dict[str, pa.Field]:
        """Return each of the named columns as the file calls it."""
        fields = {name: self.schema.field(name) for name in names}
        if self.column_mapping == "none":
            return fields
        name_by_id = dict(_iter_field_ids(list(file_schema))) if self.column_mapping == "id" else {}
        return {name: _with_stored_names(field, name_by_id) for name, field in fields.items()}

    def _drop_deleted_rows(self, batch: pa.RecordBatch, n_rows_before: int) -> pa.RecordBatch:
        start, end = np.searchsorted(self.deleted_rows, [n_rows_before, n_rows_before + len(batch)])
        if start == end:
            return batch
        is_kept = np.ones(len(batch), dtype=bool)
        is_kept[self.deleted_rows[start:end] - n_rows_before] = False
        return batch.filter(is_kept)


def split_delta(folder: Path) -> list[PieceReader]:
    """Return a reader for each file of a Delta table's current version. There is at least one."""
    with _delta_errors():
        from deltalake import DeltaTable

        table = DeltaTable(folder)
        _refuse_unknown_features(table)
        schema = pa.schema(table.schema().to_arrow())
        files = _list_files(table, schema)
        file_sizes = [file.count_rows() for file in files]
        text_sample = sample_first_batch(files[0].iter_batches(schema.names, SAMPLE_ROWS)) if files else []
    headers = [tidy_text(name) for name in schema.names]
    outline = RawTable(headers, {}, range(0), text_sample=text_sample)
    if not files:
        return [PieceReader(0, lambda _: [outline])]

    readers = []
    n_rows_before = 0
    for file, n_rows in zip(files, file_sizes, strict=True):
        readers.append(PieceReader(n_rows, partial(_read_file, file, outline, n_rows_before)))
        n_rows_before += n_rows
    return readers


def _read_file(file: _DeltaFile, outline: RawTable, n_rows_before: int, is_wanted: ColumnFilter) -> Iterator[RawTable]:
    names = {position: file.schema.names[position] for position in wanted_positions(outline.headers, is_wanted)}
    with _delta_errors():
        batches = file.iter_batches(at_least_one_column(names, file.schema), BATCH_ROWS)
        yield from to_raw_tables(batches, outline, names, file.schema, n_rows_before)


@contextmanager
def _delta_errors() -> Iterator[None]:
    """Turn a missing `deltalake` package, or a failure to read a Delta table, into an input error."""
    try:
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError(
            "reading a Delta table needs the deltalake package. Install model-report with its extra `delta`."
        ) from None
    try:
        yield
    except (DeltaError, pa.ArrowException) as error:
        raise _unreadable(str(error).strip()) from None


def _unreadable(reason: str) -> InputError:
    return InputError(f"it cannot be read as a Delta table ({reason}). Export it as Parquet.")


# The log


def _refuse_unknown_features(table: "DeltaTable") -> None:
    """Raise if the table uses a feature of the protocol that may change what its files mean."""
    from deltalake.table import SUPPORTED_READER_FEATURES

    unknown_features = set(table.protocol().reader_features or ()) - SUPPORTED_READER_FEATURES - _OWN_READER_FEATURES
    if unknown_features:
        raise _unreadable(f"it uses {quote_names(sorted(unknown_features))}")


def _list_files(table: "DeltaTable", schema: pa.Schema) -> list[_DeltaFile]:
    """Return the table's files in the order of their paths, since the log lists them in any order."""
    actions = pa.table(table.get_add_actions())
    paths = [_local_path(table, uri) for uri in actions["path"].to_pylist()]
    for path in paths:
        _refuse_missing_file(path)
    deleted_rows_by_path = _read_deletion_vectors(table, actions, paths)
    column_mapping = table.metadata().configuration.get("delta.columnMapping.mode", "none").lower()
    partition_names = table.metadata().partition_columns

    files = []
    for position, path in enumerate(paths):
        partitions = {name: actions["partition"][position][name] for name in partition_names}
        deleted_rows = deleted_rows_by_path.get(path, np.arange(0))
        files.append(_DeltaFile(path, schema, column_mapping, partitions, deleted_rows))
    return sorted(files, key=lambda file: file.path.as_posix())


def _read_deletion_vectors(table: "DeltaTable", actions: pa.Table, paths: Sequence[Path]) -> dict[Path, np.ndarray]:
    """Return the positions of each file's deleted rows, having checked their number against the log's `actions`."""
    if "deletion_vector" not in actions.column_names:
        return {}
    vectors = pa.table(table.deletion_vectors())
    deleted_rows_by_path = {}
    for uri, is_kept in zip(vectors["filepath"].to_pylist(), vectors["selection_vector"], strict=True):
        deleted_rows_by_path[_local_path(table, uri)] = np.flatnonzero(~is_kept.values.to_numpy(zero_copy_only=False))

    descriptors: list[dict[str, Any] | None] = actions["deletion_vector"].to_pylist()
    for path, descriptor in zip(paths, descriptors, strict=True):
        n_found = len(deleted_rows_by_path.get(path, ()))
        if descriptor and descriptor["cardinality"] != n_found:
            raise _unreadable(
                f"its log deletes {descriptor['cardinality']:,} rows of {path.name}, but {n_found:,} are marked"
            )
    return deleted_rows_by_path


def _local_path(table: "DeltaTable", uri: str) -> Path:
    """Return the path of a file that the log names by a URI, which may be relative to the table."""
    location = urlsplit(urljoin(table.table_uri.removesuffix("/") + "/", uri))
    if location.scheme != "file":
        raise _unreadable(f"some of its files are at {location.scheme}://, and only local files are read")
    return Path(url2pathname(location.path))


def _refuse_missing_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"the Delta table's log names {path}, which does not exist. Copy the whole table again.")


# Column mapping, under which a column keeps its name in the files when the table renames it


def _iter_field_ids(fields: Sequence[pa.Field]) -> Iterator[tuple[bytes, str]]:
    """Yield the id and the name of each field of a Parquet file that has an id, including the nested ones."""
    for field in fields:
        if field.metadata and _PARQUET_FIELD_ID in field.metadata:
            yield field.metadata[_PARQUET_FIELD_ID], field.name
        yield from _iter_field_ids(_inner_fields(field.type))


def _with_stored_names(field: pa.Field, name_by_id: Mapping[bytes, str]) -> pa.Field:
    """Return a field of the table with the names that it and its nested fields have in a file."""
    metadata = field.metadata or {}
    physical_name = metadata.get(_PHYSICAL_NAME, field.name.encode()).decode()
    name = name_by_id.get(metadata.get(_COLUMN_ID, b""), physical_name)

    arrow_type = field.type
    inner_fields = [_with_stored_names(inner, name_by_id) for inner in _inner_fields(arrow_type)]
    if pa.types.is_struct(arrow_type):
        arrow_type = pa.struct(inner_fields)
    elif pa.types.is_map(arrow_type):
        arrow_type = pa.map_(*inner_fields[0].type)
    elif pa.types.is_list(arrow_type):
        arrow_type = pa.list_(inner_fields[0])
    return field.with_name(name).with_type(arrow_type)


def _inner_fields(arrow_type: pa.DataType) -> list[pa.Field]:
    return [arrow_type.field(position) for position in range(arrow_type.num_fields)]
