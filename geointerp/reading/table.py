"""What every kind of table offers: columns by their role, and rows on demand."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geointerp.core.arrays import Floats, Mask
from geointerp.errors import InputError, reading
from geointerp.reading.numbers import UnclearMark, to_numbers
from geointerp.reading.vendors import UNKNOWN, Export
from geointerp.reading.vocabulary import NAMES, bare_name, candidates, simplify, split_heading

SAMPLE_ROWS = 200  # enough to see what a column holds
_MOST_UNREADABLE = 0.25  # of a column's cells; more are not damage, but a form that is not known
_MOST_LISTED = 40  # columns in a message


class Table(ABC):
    """An opened file whose columns are known, and whose rows are not yet read."""

    columns: list[str]
    export: Export = UNKNOWN
    crs: Any = None  # of the x and y columns, where the file states one
    decimal: str | None = "."  # None where nothing in the file shows which it is
    textual = False  # its cells have no types of their own
    preamble = ""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.units: dict[str, str] = {}  # from a row under the header
        self.left_out = Counter[str]()  # parts of a folder or workbook, by reason

    @abstractmethod
    def _load(self, columns: list[str], text: Collection[str]) -> pd.DataFrame: ...

    @abstractmethod
    def _head(self) -> pd.DataFrame: ...

    def read(
        self, columns: Sequence[str | None], text: Collection[str | None] = ()
    ) -> pd.DataFrame:
        """Read some columns, always of the same rows. Those in `text` are not taken for numbers."""
        asked, as_text = set(columns), set(text)
        wanted = [column for column in self.columns if column in asked]
        with reading(self.path):
            return self._load(wanted, [column for column in wanted if column in as_text])

    def release(self) -> None:
        """Let go of what it holds of its file. It will not be read again."""
        vars(self).pop("_first_rows", None)

    @cached_property
    def _first_rows(self) -> pd.DataFrame:
        with reading(self.path):
            return self._head()

    def sample(self, column: str) -> list[str]:
        """The cells that are not blank in the first rows, as text."""
        cells = self._first_rows[column].tolist() if column in self._first_rows else []
        texts = (str(cell).strip() for cell in cells if cell is not None and cell is not pd.NA)
        return [text for text in texts if text not in ("", "nan", "NaT")]

    def holds(self, column: str, pattern: str) -> bool:
        """Whether most of a column's first cells match a pattern."""
        cells = self.sample(column)
        return 2 * sum(bool(re.fullmatch(pattern, cell)) for cell in cells) > len(cells)

    def find_all(self, role: str) -> list[str]:
        """The columns that fit a role equally well."""
        return candidates(self.columns, self.export.roles.get(role, NAMES[role]))

    def named(self, given: str) -> list[str]:
        """The columns that a user may mean by a name."""
        for spelling in (str, simplify, bare_name):
            wanted = given if spelling is str else simplify(given)
            if wanted and (found := [each for each in self.columns if spelling(each) == wanted]):
                return found
        return []

    def find(self, role: str, given: str | None = None, flag: str | None = None) -> str | None:
        """The column for a role. Where there is a `flag` to settle it, a tie is an error."""
        found = self.find_all(role) if given is None else self.named(given)
        if given is not None and not found:
            raise self.lacks(f"column {given!r}")
        if len(found) > 1 and flag:
            raise InputError(
                f"{self.path}: choose between {' and '.join(map(repr, found))} with {flag}"
            )
        return found[0] if found else None

    def lacks(self, what: str, advice: str = "") -> InputError:
        listed = ", ".join(self.columns[:_MOST_LISTED]) + ", ..." * (
            len(self.columns) > _MOST_LISTED
        )
        return InputError(f"{self.path} has no {what}{advice}. Its columns: {listed}")

    def note(self, column: str) -> str:
        """What is said of a column besides its name, which is usually its unit."""
        name, note = split_heading(column)
        return note or self.units.get(column) or self.export.notes.get(name, "")

    def numbers(self, column: "pd.Series[Any]", *, strict: bool = True) -> Floats:
        """Finite numbers, with NaN for the rest. If `strict`, most cells must be readable."""
        try:
            values = to_numbers(column, self.decimal)
        except UnclearMark as error:
            raise InputError(f"{self.path}, {column.name}: {error}") from None
        if strict and not pd.api.types.is_numeric_dtype(column):
            self.require_understood(column, np.isnan(values), "a number")
        return values

    def require_understood(self, column: "pd.Series[Any]", failed: Mask, what: str) -> None:
        """A few bad cells cost their rows. Many are a form that is not known, and an error."""
        cells = column[failed].dropna().astype("str").str.strip()
        if len(strangers := cells[cells.isin(set(self.columns) - {column.name})]) > 0 and not (
            strangers.str.contains(r"^[\d(]").all()
        ):
            raise InputError(
                f"{self.path} has a second header with {strangers.iloc[0]!r} in the place of "
                f"{column.name!r}. Keep tables with different columns in different files"
            )
        # A reading under the limit of detection, and a word such as NA, are simply missing.
        cells = cells[
            cells.str.contains(r"\d") & ~cells.str.match("[<>#]") & (cells != column.name)
        ]
        read = len(column) - int(failed.sum())
        if len(cells) > max(_MOST_UNREADABLE * (len(cells) + read), min(read, 1)):
            raise InputError(
                f"{self.path}: {len(cells):,} cells of {column.name!r}, such as "
                f"{cells.iloc[0][:60]!r}, cannot be read as {what}"
            )


class FrameTable(Table):
    """A table whose rows are already in memory."""

    def __init__(self, path: Path, frame: pd.DataFrame) -> None:
        super().__init__(path)
        self._frame, self.columns = frame, list(frame)

    def _load(self, columns: list[str], text: Collection[str]) -> pd.DataFrame:
        return self._frame[columns]

    def _head(self) -> pd.DataFrame:
        return self._frame.head(SAMPLE_ROWS)
