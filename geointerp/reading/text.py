"""Delimited text."""

import csv
import io
import logging
import re
import warnings
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import IO, cast

import charset_normalizer
import numpy as np
import pandas as pd

from geointerp.core.arrays import Mask
from geointerp.errors import InputError
from geointerp.reading.dialect import HEADER_WITHIN, WHITESPACE, find_dialect
from geointerp.reading.table import SAMPLE_ROWS, Table
from geointerp.reading.vendors import recognise

log = logging.getLogger(__name__)

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_LINE = re.compile(r"(?=.|\n)(.*)\n?")
_TAIL_ROWS = 20  # that a last row is compared with, to see whether it was cut off


class TextTable(Table):
    """With `whole_rows`, rows that were cut off or have slipped sideways are read as blank."""

    textual = True

    def __init__(
        self, path: Path, content: bytes, named: Collection[str], *, whole_rows: bool
    ) -> None:
        super().__init__(path)
        match = charset_normalizer.from_bytes(
            content, cp_isolation=_ENCODINGS, threshold=1.0
        ).best()
        text = "\0" if match is None else str(match).lstrip("\ufeff")
        # A logger that loses power can leave zeros at the end of its file.
        if "\0" in (text := text.rstrip("\0\x1a")) or match is None:
            raise InputError(f"{path} is not a text table; save it as CSV (UTF-8) or Parquet")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        lines = [each[1] for each in islice(_LINE.finditer(text), HEADER_WITHIN + SAMPLE_ROWS)]
        try:
            dialect = find_dialect(lines, named, every_row=not whole_rows)
        except csv.Error as error:
            raise InputError(f"{path} is not a text table: {error}") from None
        if dialect is None:
            raise InputError(f"{path} has no header row with a table under it")
        self._dialect, self._whole_rows = dialect, whole_rows
        self.columns, self.decimal = dialect.names, dialect.decimal
        self.units = dict(zip(dialect.names, dialect.units, strict=False))
        self.preamble = "\n".join(lines[: dialect.skip])
        self.export = recognise(dialect.names, "\n".join(lines))
        self._lines = lines[dialect.skip : dialect.skip + SAMPLE_ROWS]
        self._check_widths()
        self._text, self._start = text, sum(len(line) + 1 for line in lines[: dialect.skip])

    def _check_widths(self) -> None:
        """Refuse the layouts in which values would silently land under the wrong names."""
        rows, count = [self._dialect.split(line) for line in self._lines], len(self.columns)
        overfull = sum(any(row[count:]) for row in rows) > len(rows) / 2
        if self._dialect.separator == "," and overfull and "." not in "".join(self._lines):
            raise InputError(
                f"{self.path} seems to use commas both as decimal mark and between fields"
            )
        if self.export.ragged or self.export.names or not any(rows):
            return
        spaced = self._dialect.separator == WHITESPACE
        if (spaced and count not in map(len, rows)) or overfull:
            raise InputError(
                f"{self.path} has {count} names in its header, but {max(map(len, rows))} fields "
                "in its rows. No name or value can hold the separator, unless it is in quotes"
            )

    def release(self) -> None:
        del self._text

    def _head(self) -> pd.DataFrame:
        blank = [""] * len(self.columns)
        rows = [(self._dialect.split(line) + blank)[: len(blank)] for line in self._lines]
        return pd.DataFrame(rows, columns=self.columns, dtype=object)

    def _load(self, columns: list[str], text: Collection[str]) -> pd.DataFrame:
        place = {column: str(number) for number, column in enumerate(self.columns)}
        # These three show whether a row is blank, short or long, whichever columns are asked for.
        first, last, spare = "0", str(len(place) - 1), str(len(place))
        separator = " " if self._dialect.separator == WHITESPACE else self._dialect.separator
        header = separator.join([*place.values(), spare])
        keys = {place[column]: column for column in columns}
        as_text = {place[column] for column in (columns if self.decimal == "," else text)}
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                cast(IO[str], _Rows(header + "\n", self._text, self._start)),
                sep=self._dialect.separator,
                usecols=list({*keys, first, last, spare}),
                index_col=False,
                dtype=dict.fromkeys(as_text, "str"),
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
            )
        damaged = self._damaged(frame[last], frame[spare])
        filled = frame.notna().any(axis=1).to_numpy()
        frame = frame[list(keys)].rename(columns=keys)
        if damaged.any():
            frame = frame.mask(np.broadcast_to(damaged[:, None], frame.shape))
        return frame if filled.all() else frame[filled]

    def _damaged(self, last: "pd.Series[float]", spare: "pd.Series[float]") -> Mask:
        """Rows whose fields are not where the header says."""
        damaged = np.zeros(len(last), bool)
        if not self._whole_rows or not len(last):
            return damaged
        if not (self.export.ragged or self.export.rebuild):
            # A remark in words after a row moves nothing.
            damaged |= pd.to_numeric(spare, errors="coerce").notna().to_numpy()
            if self._dialect.separator == WHITESPACE and last.notna().mean() > 0.5:
                damaged |= last.isna().to_numpy()
        if self._ends_mid_row():
            log.info("%s: left out the last row, which is cut off", self.path)
            damaged[-1] = True
        return damaged

    def _ends_mid_row(self) -> bool:
        """An unfinished last line, that is shorter in its last field than those before it."""
        if self._text.endswith("\n"):
            return False
        start = len(self._text)
        for _ in range(_TAIL_ROWS):
            start = max(self._text.rfind("\n", 0, start), self._start - 1, 0)
        tail = [self._dialect.split(each) for each in self._text[start:].split("\n")[1:]]
        rows = [row for row in tail if any(cell[:1].isdigit() for cell in row)]
        if len(rows) < 2 or rows[-1] is not tail[-1]:
            return False
        if len(rows[-1]) != len(rows[-2]) or not re.fullmatch(r"[-\d.,]*", rows[-1][-1]):
            return len(rows[-1]) < min(map(len, rows[:-1]))
        # A number that lost its decimals, or some of its digits too, and so fell out of line.
        mark, cells = self.decimal or ".", [row[-1].lstrip("-") for row in rows]
        sizes = [len(cell.partition(mark)[0]) + (mark in cell) for cell in cells]
        return len(rows) > 5 and sizes[-1] < min(sizes[:-1]) - all(size < 4 for size in sizes)


class _Rows(io.TextIOBase):
    """A header, then a text from `start` on. StringIO would copy it at four times the size."""

    def __init__(self, header: str, text: str, start: int) -> None:
        self._header, self._text, self._position = header, text, start

    def read(self, size: int | None = -1) -> str:
        start = self._position
        self._position = len(self._text) if size is None or size < 0 else start + size
        header, self._header = self._header, ""
        return header + self._text[start : self._position]
