"""Random flights over a simulated anomaly. Distances are in line spacings."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from geointerp.core.arrays import Floats, Ints, Mask, rotate
from geointerp.simulation.anomaly import Anomaly
from geointerp.simulation.rocks import log_uniform

_SAMPLE_STEPS = (0.016, 0.1)  # from a dozen readings in a block of a fifth of a spacing to two
_ROUGH = 0.25  # the share of surveys that are as rough as walked and drone ones can be


@dataclass(frozen=True)
class Faults:
    """Sizes of the small errors that a processed survey keeps."""

    climb: float
    slip: float
    drift: float
    noise: float
    sway: float  # noise that is correlated along the line
    sway_length: float

    @classmethod
    def draw(cls, rng: Generator, anomaly: Anomaly) -> "Faults":
        xy = rng.uniform(0, anomaly.width, (400, 2))
        typical = np.median(
            np.abs(anomaly.at(xy + 0.5) + anomaly.at(xy - 0.5) - 2 * anomaly.at(xy))
        )
        rough = rng.random() < _ROUGH

        def size(low: float, high: float) -> float:
            return log_uniform(rng, 5 * low, 2.5 * high) if rough else log_uniform(rng, low, high)

        return cls(
            climb=anomaly.clearance * log_uniform(rng, 0.02, 0.25),
            slip=size(0.002, 0.06),
            drift=typical * size(0.01, 0.5),
            noise=typical * size(0.005, 0.5),
            sway=typical * size(0.003, 0.15),
            sway_length=log_uniform(rng, 0.15, 1.5),
        )

    def read(self, rng: Generator, anomaly: Anomaly, xy: Floats, line: Ints) -> Floats:
        """Readings at points that are in order along their numbered lines."""
        phase = (xy.sum(axis=1) / 2)[:, None]
        count = int(line.max()) + 1

        def along_lines(length: float) -> Floats:
            rates, starts = rng.normal(0, 4 / length, (count, 2)), rng.uniform(0, 7, (count, 2))
            return np.asarray(np.cos(phase * rates[line] + starts[line]).sum(axis=1))

        slip = rng.normal(0, self.slip, (count, 2))[line]
        value = anomaly.at(xy + slip, self.climb * along_lines(3.0))
        value += self.drift * along_lines(10.0) + self.sway * along_lines(self.sway_length)
        return value + rng.normal(0, self.noise, len(xy))


def simulate_flight(rng: Generator, anomaly: Anomaly, faults: Faults) -> tuple[Floats, Floats]:
    """Positions (n, 2) and readings."""
    step = log_uniform(rng, *_SAMPLE_STEPS)
    traverses, ties = _fly(rng, anomaly.width, step)
    lines = traverses + ties
    line = np.repeat(np.arange(len(lines)), [len(each) for each in lines])
    xy = np.concatenate(lines)
    keep = _sampled(rng, xy, line, anomaly.width, step)
    xy, line = xy[keep], line[keep]
    value = faults.read(rng, anomaly, xy, line)
    if rng.random() < 0.25:  # ties are often left out of the final levelling
        worse = replace(faults, drift=faults.drift * log_uniform(rng, 3, 30))
        value = np.where(line < len(traverses), value, worse.read(rng, anomaly, xy, line))
    return xy, value


def _fly(rng: Generator, width: float, step: float) -> tuple[list[Floats], list[Floats]]:
    """Traverses, mostly along x and about one apart, with or without ties."""
    spacing = rng.lognormal(0, 0.1) if rng.random() < 0.85 else log_uniform(rng, 0.55, 1.8)
    angle = rng.normal(0, 0.025) if rng.random() < 0.9 else rng.uniform(0, np.pi)
    wander, uneven = log_uniform(rng, 0.005, 0.14), log_uniform(rng, 0.005, 0.2)
    curve = rng.normal(0, 0.02) * (rng.random() < 0.08)
    missing = rng.uniform(0.05, 0.3) * (rng.random() < 0.4)
    along = np.arange(-0.72 * width, 0.72 * width, step)

    def family(gap: float, heading: float) -> list[Floats]:
        offsets = np.arange(along[0], along[-1], gap) + rng.uniform(0, gap)
        offsets += rng.normal(0, uneven, len(offsets))
        paths = (
            offset + curve * along**2 + wander * _wobble(rng, along, log_uniform(rng, 1.5, 6))
            for offset in offsets[rng.random(len(offsets)) >= missing]
        )
        return [rotate(np.column_stack([along, path]), heading) + width / 2 for path in paths]

    ties = family(log_uniform(rng, 3, 14), angle + np.pi / 2 + rng.normal(0, 0.04))
    return family(spacing, angle), ties if rng.random() < 0.65 else []


def _wobble(rng: Generator, along: Floats, length: float) -> Floats:
    """Smooth noise of unit size along a line, that changes over about `length`."""
    waves = np.cos(along[:, None] * rng.normal(0, 2 / length, 4) + rng.uniform(0, 2 * np.pi, 4))
    return np.asarray(waves.sum(axis=1) / np.sqrt(2))


def _sampled(rng: Generator, xy: Floats, line: Ints, width: float, step: float) -> Mask:
    """Which points of the track have a reading."""
    inside = np.asarray(((xy > 0) & (xy < width)).all(axis=1))
    keep = inside.copy()
    if rng.random() < 0.3:  # broken lines
        for broken in rng.choice(int(line.max()) + 1, rng.integers(1, 8)):
            keep &= (line != broken) | (
                np.abs(xy[:, 0] - rng.uniform(0, width)) > rng.uniform(1, 6)
            )
    if rng.random() < 0.15:  # the edge of the survey
        keep &= (
            rotate(xy - width / 2, rng.uniform(0, 2 * np.pi))[:, 0] < rng.uniform(0.1, 0.4) * width
        )
    if rng.random() < 0.08:  # a no-fly zone
        keep &= np.linalg.norm(xy - rng.uniform(0, width, 2), axis=1) > rng.uniform(1, 3)
    if rng.random() < 0.25:  # sparse samples, down to scattered points
        gap = log_uniform(rng, 0.1, 0.9)
        if rng.random() < 0.4:
            keep &= np.arange(len(xy)) % round(gap / step) == 0
        else:
            keep &= rng.random(len(xy)) < step / gap
    return keep if keep.sum() >= 100 else inside
