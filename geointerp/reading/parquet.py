"""Parquet files, and archives of them that grow and change."""

import json
import logging
from collections.abc import Collection, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet

from geointerp.errors import InputError, reading
from geointerp.reading.table import SAMPLE_ROWS, Table
from geointerp.reading.vendors import recognise

log = logging.getLogger(__name__)


class ParquetTable(Table):
    """Parts with the same columns. GeoParquet's points appear as columns x and y."""

    def __init__(self, path: Path, parts: Sequence[Path], schema: pa.Schema) -> None:
        super().__init__(path)
        files = [str(part) for part in parts]
        # Folders such as date=2024-01-01 add columns, unless the parts hold them too.
        added = [each for each in _partitions(parts, path) if each.name not in schema.names]
        schema = pa.schema([*schema, *added], schema.metadata)
        hive = pyarrow.dataset.partitioning(pa.schema(added), flavor="hive")
        self._dataset = pyarrow.dataset.dataset(
            files, schema, "parquet", partitioning=hive, partition_base_dir=str(path)
        )
        self._filter: Any = None
        self.columns = [name for name in schema.names if not name.startswith("__")]
        # pandas stores an unnamed index under such a name, and it may be the time.
        self.columns += [
            field.name
            for field in schema
            if field.name.startswith("__") and pa.types.is_timestamp(field.type)
        ]
        self._geometry = None
        if geo := json.loads((schema.metadata or {}).get(b"geo", "null")):
            self._geometry = geo["primary_column"]
            self.crs = geo["columns"][self._geometry].get("crs", "OGC:CRS84")
            others = [name for name in self.columns if name not in (self._geometry, "x", "y")]
            self.columns = [*others, "x", "y"]
        self.export = recognise(self.columns)

    def stamps(self, column: str) -> "pd.Series[Any] | None":
        """The distinct values of a column of timestamps; None for any other column."""
        if not pa.types.is_timestamp(self._dataset.schema.field(column).type):
            return None
        with reading(self.path):
            return pc.unique(self._dataset.to_table([column])[0]).to_pandas().dropna()

    def keep_between(self, column: str, start: float, end: float) -> None:
        """From now on, read only the rows whose stamp lies between these seconds."""
        kind = pa.timestamp("s", self._dataset.schema.field(column).type.tz)
        first, last = (pa.scalar(int(each), kind) for each in (start, end))
        self._filter = (pc.field(column) >= first) & (pc.field(column) <= last)

    def _head(self) -> pd.DataFrame:
        first = self._dataset.head(SAMPLE_ROWS, batch_readahead=0, fragment_readahead=0)
        return first.to_pandas(ignore_metadata=True)

    def distinct(self, columns: Collection[str]) -> pd.DataFrame:
        """The different rows of some columns, which is much less to convert than all of them."""
        with reading(self.path):
            return self._load([each for each in self.columns if each in columns], (), distinct=True)

    def _load(
        self, columns: list[str], text: Collection[str], *, distinct: bool = False
    ) -> pd.DataFrame:
        derived = {"x", "y"} & set(columns) if self._geometry else set()
        stored = [name for name in columns if name not in derived]
        table = self._dataset.to_table(
            stored + [self._geometry] * bool(derived), filter=self._filter
        )
        if distinct and not any(pa.types.is_nested(each) for each in table.schema.types):
            table = table.group_by(table.column_names).aggregate([])
        frame: pd.DataFrame = pa.table([_plain(table[name]) for name in stored], stored).to_pandas(
            ignore_metadata=True
        )
        if derived:
            x, y = _coordinates(table[self._geometry])
            frame = frame.reindex(range(len(table))).assign(x=x, y=y)
        return frame


def _partitions(parts: Sequence[Path], folder: Path) -> pa.Schema:
    names = {
        step.partition("=")[0]
        for part in (parts if folder.is_dir() else ())
        for step in part.relative_to(folder).parent.parts
        if "=" in step
    }
    return pa.schema([(name, pa.large_string()) for name in sorted(names)])


def _plain(column: Any) -> Any:
    if pa.types.is_decimal(column.type):
        return column.cast(pa.float64())
    if pa.types.is_nested(column.type):
        return pa.array([None if each is None else str(each) for each in column.to_pylist()], "str")
    return column


def _coordinates(geometry: Any) -> tuple[Any, Any]:
    if pa.types.is_struct(geometry.type):
        x, y = (pc.struct_field(geometry, axis).to_numpy() for axis in "xy")
        return x, y
    if pa.types.is_nested(geometry.type):
        raise ValueError("its geometries are not points")
    import shapely

    codes, distinct = pd.factorize(geometry.to_pandas(), use_na_sentinel=False)
    points = shapely.from_wkb(
        [each if isinstance(each, bytes) else None for each in distinct], on_invalid="ignore"
    )
    return shapely.get_x(points)[codes], shapely.get_y(points)[codes]


def open_parquet(path: Path, parts: Sequence[Path]) -> list[Table]:
    """One table for each run of parts that have the same columns, so that their order is kept."""
    schemas, unreadable = {}, []
    for part in parts:
        try:
            schemas[part] = pyarrow.parquet.read_schema(part)
        except (OSError, ValueError) as error:
            unreadable.append(f"{part}: {error}")
    if not schemas:
        raise InputError(f"cannot read {unreadable[0]}")
    tables: list[Table] = []
    for _, run in groupby(schemas, lambda part: _shape(schemas[part])):
        members = list(run)
        widest = pa.unify_schemas([schemas[each] for each in members], promote_options="permissive")
        tables.append(ParquetTable(path, members, widest))
    if unreadable:
        log.warning("left out a part that is damaged or still being written: %s", unreadable[0])
        tables[0].left_out["unreadable part"] = len(unreadable)
    return tables


def _shape(schema: pa.Schema) -> tuple[Any, ...]:
    """What parts must share to be read as one: the columns, their kinds of type, and any CRS."""

    def kind(of: pa.DataType) -> Any:
        return "number" if pa.types.is_integer(of) or pa.types.is_floating(of) else of

    geo = json.loads((schema.metadata or {}).get(b"geo", "{}")).get("columns", {})
    crs = [each.get("crs", "") for each in geo.values()]
    return {field.name: kind(field.type) for field in schema}, crs
