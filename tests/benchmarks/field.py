"""Small real surveys, every second line held out: python -m tests.benchmarks.field DATA [METHOD]"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from tests.benchmarks.cases import errors, head, row
from tests.files import kriged


def held_out(table, scratch, method, period):
    """Each scored row's predictions when only one line in `period` is shown."""
    inner = table["line"].between(table["line"].min(), table["line"].max(), inclusive="neither")
    options, found = {"method": method, "raw": True, "input_crs": "local"}, []
    for phase in range(period):
        hidden = inner & (table["line"] % period != phase)
        points = table[hidden & (table["scored"] == 1)]
        found.append(kriged(table[~hidden].drop(columns="scored"), points, scratch, **options))
    return pd.concat(found)


def covered(rows):
    return f"{100 * rows['anomaly'].between(rows['lower'], rows['upper']).mean():.0f} %"


def main(data, method="pdg"):
    # Every second line runs one way, and every third line runs both ways in turn.
    head("Case", "RMSE / MAE", "90 % interval covers", "With every third line shown")
    with tempfile.TemporaryDirectory() as scratch:
        for path in sorted(Path(data, "field").glob("*.csv.gz")):
            half, third = (held_out(pd.read_csv(path), Path(scratch), method, n) for n in (2, 3))
            error = half["prediction"] - half["anomaly"]
            row(path.name.split(".")[0], errors(error), covered(half), covered(third))


if __name__ == "__main__":
    main(*sys.argv[1:])
