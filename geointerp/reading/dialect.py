"""Where a text table's header is, and how its fields and numbers are written."""

import csv
import re
from collections.abc import Collection
from dataclasses import dataclass

from geointerp.reading.vocabulary import is_known

WHITESPACE = r"\s+"
_SEPARATORS = (",", ";", "\t", "|", WHITESPACE)
_HEADER_WITHIN = 200
_NUMERIC = re.compile(r"[-+−]?[.,]?\d")
# Instruments that write no header: a mark in the preamble, and the columns that follow it.
_HEADERLESS = {"Gem Systems GSM": ["hhmmss", "nT", "quality"]}


@dataclass(frozen=True)
class Dialect:
    separator: str
    names: list[str]
    units: list[str]  # from a row of units under the header, if there is one
    skip: int  # lines before the data
    decimal: str

    def split(self, line: str) -> list[str]:
        return _split(line, self.separator)


def _split(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        return re.sub(r"\s+(?=[\[(])", "", line).split()
    row = next(csv.reader([line[:50_000]], delimiter=separator, skipinitialspace=True), [])
    return [each.strip() for each in row]


def _count_numbers(fields: list[str]) -> int:
    return sum(bool(_NUMERIC.match(each)) for each in fields)


def find_dialect(lines: list[str], named: Collection[str]) -> Dialect | None:
    """The header is the line that names the most known columns, and has data under it."""
    for mark, names in _HEADERLESS.items():
        if any(mark in line for line in lines[:10]):
            rows = (n for n, line in enumerate(lines) if re.match(r"\d{6}\.\d\s", line))
            return Dialect(WHITESPACE, names, [], next(rows, len(lines)), ".")
    best, best_score = None, (0, 0, 0)
    for number, line in enumerate(lines[:_HEADER_WITHIN]):
        for separator in _SEPARATORS:
            names = _split(line.lstrip("/#% ").removesuffix(" |"), separator)
            # Spaces separate fields only where nothing else does: "Total field" is one name.
            delimited = best and best[0] == number and best_score[0] > 2
            if (
                len(names) < 2
                or (_count_numbers(names) > 1 and best)
                or (separator == WHITESPACE and delimited)
            ):
                continue
            below = [_split(each, separator) for each in lines[number + 1 : number + 9]]
            fits = any(_count_numbers(row) and len(names) <= 2 * len(row) for row in below)
            known = sum(is_known(name) or name.lower() in named for name in names)
            if (score := (known * (1 + fits), fits, 1)) > best_score:
                best, best_score = (number, separator, names), score
    return None if best is None else _describe(lines, *best)


def _describe(lines: list[str], header: int, separator: str, names: list[str]) -> Dialect:
    rows = [_split(line, separator) for line in lines[header + 1 : header + 200]]
    wordy = next((n for n, row in enumerate(rows) if _count_numbers(row)), 0)
    units = next((row for row in rows[:wordy] if any(row)), [])
    cells = [cell for row in rows[wordy:] for cell in row]
    commas, points = (
        sum(bool(re.fullmatch(rf"[-+]?\d+{mark}(\d{{1,2}}|\d{{4,}})", cell)) for cell in cells)
        for mark in (",", r"\.")
    )
    by_habit = separator == ";" and not points and any("," in cell for cell in cells)
    decimal = "," if commas > points or by_habit else "."
    return Dialect(separator, _distinct(names), units, header + 1 + wordy, decimal)


def _distinct(names: list[str]) -> list[str]:
    return [
        f"{name} ({position + 1})".lstrip() if not name or name in names[:position] else name
        for position, name in enumerate(names)
    ]
