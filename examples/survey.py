"""From raw drone logs to a map, its derivative and a quality report.

Run `geointerp demo FOLDER` for simulated logs, then `python survey.py FOLDER`.
"""

import sys
from pathlib import Path

import geointerp

folder = Path(sys.argv[1])
sorties = sorted(folder.glob("simulated-sortie-*.csv"))
lines, anomaly = folder / "lines.parquet", folder / "example-anomaly.tif"

prepared = geointerp.prep(
    sorties,
    lines,
    base=folder / "simulated-base.csv",
    report=folder / "example-report.html",
    overwrite=True,
)
print(*prepared.details["corrections"], sep="\n")

geointerp.grid(lines, anomaly, contours=folder / "example-contours.gpkg", overwrite=True)
geointerp.filter(anomaly, folder / "example-derivative.tif", op="vd", overwrite=True)
for method, scores in geointerp.eval(lines).scores.items():
    print(f"{method}: {scores['rmse']:.2f} nT on held-out lines")
