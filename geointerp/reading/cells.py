"""What the cells of a reading's columns mean: units, dummies and validity flags."""

import re
from typing import Any

import numpy as np
import pandas as pd

from geointerp.arrays import Floats, Mask
from geointerp.errors import InputError, UsageError
from geointerp.reading.table import Table
from geointerp.reading.vocabulary import bare_name, simplify

_DUMMIES = np.array(
    [
        999,
        999.9,
        999.99,
        9999,
        9999.9,
        9999.99,
        32767,
        32768,
        88888,
        99999,
        99999.9,
        99999.99,
        999999,
    ]
)
_BAD_FLAGS = {"0", "00", "false", "f", "n", "no", "invalid", "bad"}


def unit_factor(table: Table, column: str, given: str | None, units: dict[str, float]) -> float:
    """What to multiply a column by, from --units, or else the header or a row of units."""
    if given:
        if simplify(given) not in units:
            raise UsageError(f"--units {given!r} is not one of {', '.join(units)}")
        return units[simplify(given)]
    if stated := table.unit(column):
        if stated in units:
            return units[stated]
        if re.fullmatch("pp[mb]|particles.*|aqi|counts?|mv|v|hz", stated):
            raise InputError(f"{table.path}: cannot convert {column!r} from {stated}; see --units")
    suffixes = [unit for unit in units if len(unit) > 1 and bare_name(column).endswith(unit)]
    separate = [
        unit for unit in suffixes if unit == simplify(column.rpartition("_")[2]) or "3" in unit
    ]
    return units[separate[0]] if separate else 1.0


def dummies(values: Floats) -> Mask:
    """Sentinels for no value. One that real readings come close to is a real reading."""
    with np.errstate(over="ignore"):
        found = np.abs(values) > 1e7
    suspects = values[np.isin(np.abs(values).round(2), _DUMMIES)]
    for suspect in np.unique(suspects):
        same = values == suspect
        if (np.abs(values - suspect) < 0.05 * abs(suspect)).sum() < 2 * same.sum():
            found |= same
    return found


def flagged_invalid(flags: "pd.Series[Any]") -> Mask:
    codes, distinct = pd.factorize(flags, use_na_sentinel=False)
    bad = [
        simplify(str(flag)) in _BAD_FLAGS or bool(re.match(r"-\d", str(flag))) for flag in distinct
    ]
    return np.array(bad, bool)[codes]


def labels(column: "pd.Series[Any]") -> "pd.Categorical":
    """Ids as trimmed text."""
    codes, distinct = pd.factorize(column)
    names = [
        str(int(each) if isinstance(each, float) and each.is_integer() else each).strip()
        for each in distinct
    ]
    merged = pd.Categorical(pd.Series(names, dtype="str").replace("", None))
    return pd.Categorical.from_codes(np.append(merged.codes, -1)[codes], merged.categories)
