"""Analytic surveys and networks as arrays. These need no GIS library."""

import numpy as np

from geointerp.methods.contract import Readings, Series
from geointerp.simulation.dipoles import Dipoles, unit_vector

SOURCES = Dipoles(
    np.array([[110.0, 95, -15], [60, 170, -25], [175, 40, -20]]),
    np.array([2e4, 3e4, 1.5e4]),
    unit_vector(65, 5),
)
HEIGHT = 20.0
START = 1_704_067_200.0  # 2024-01-01


def lines(count=12, spacing=20.0, length=220.0, step=1.0):
    """Back and forth along x. Gives positions and line numbers."""
    along = np.arange(0, length + step / 2, step)
    xy = [
        np.column_stack([along[:: (-1) ** n], np.full(len(along), n * spacing)])
        for n in range(count)
    ]
    return np.concatenate(xy), np.arange(count).repeat(len(along))


def dipole_readings():
    xy, _ = lines()
    return Readings(xy, SOURCES.anomaly(xy, HEIGHT), 20.0)


def scatter(count, low=10, high=210, seed=0):
    return np.random.default_rng(seed).uniform(low, high, (count, 2))


def smog(xy, hour):
    """A smooth field in µg/m³ that drifts east, shape (hours, places)."""
    x, y = xy.T / 1e3
    hour = np.asarray(hour)[:, None]
    return 45 + 25 * np.sin((x - 6 * hour) / 35) * np.cos(y / 45) + 12 * np.sin(hour / 9)


def network(count=24, hours=72, seed=0, gaps=0.08):
    rng = np.random.default_rng(seed)
    xy = rng.uniform(0, 120e3, (count, 2))
    value = smog(xy, np.arange(hours)) + rng.normal(0, 1, (hours, count))
    value[rng.random(value.shape) < gaps] = np.nan
    return Series(xy, value, START + 3600.0 * np.arange(hours), 3600.0, np.zeros((hours, count, 0)))
