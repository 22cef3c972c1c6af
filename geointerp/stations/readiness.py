"""Whether a time step is ready, whether a feed is fresh, and what ground its stations speak for.

A step is judged against the steps before it, never those after.
"""

import logging
import time as system_time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from geointerp.core.arrays import Floats, Ints, Mask, Neighbours
from geointerp.core.clock import DAY, HOUR, iso
from geointerp.errors import NoDataError
from geointerp.stations.model import CELLS_AT_ONCE
from geointerp.stations.screening import Screened
from geointerp.stations.windows import Around, Crowds, earlier, other_sites, previous, trailing_sum

log = logging.getLogger(__name__)

MEMORY = 28 * DAY  # a station that stops is expected, less and less, for this long
_OF_LATE = (DAY, 6)  # and a new one after this many seconds, and steps
_USUAL = 0.15  # an expectation; a sampler that runs every third day has 1/9
_LEAST_COUNT = 0.5  # a ready step has this share of the expected stations,
_LEAST_GROUND = 0.75  # and speaks for this share of their ground
_SHARED_GROUND = 25e3  # metres; stations this close count as one piece of ground
_STAND_INS = 3  # only this many of its nearest usual neighbours can speak for a silent station,
_DIRTIER_FACTOR, _DIRTIER_BY = 2.0, 15.0  # and not if it last read this much more than they did
_DIRTIER_FOR = 6 * HOUR

# A station speaks for twice the distance within which most stations have five neighbours.
LONGEST_REACH, _SHORTEST_REACH, _REACH_STEP = 100e3, 30e3, 10e3
_REACH_NEIGHBOURS, _REACH_QUANTILE = 5, 0.8
_WIDER_SEARCH = 4  # times as many stations, where the nearest ones are all absent


@dataclass(frozen=True)
class Attendance:
    """Who reported at one step, and who should have. Masks are over the sites (n,)."""

    row: int
    reporting: Mask  # with a reading that passed the screening
    usual: Mask
    unspoken: Mask  # silent, and no other station can stand in for it
    expected: float  # how many sites
    ground: float  # the share of the expected sites' ground that is spoken for

    @property
    def count(self) -> int:
        return int(self.reporting.sum())

    @property
    def ready(self) -> bool:
        enough = self.count >= max(1, _LEAST_COUNT * self.expected)
        return enough and self.ground >= _LEAST_GROUND

    def __str__(self) -> str:
        return (
            f"{self.count} of about {self.expected:.0f} stations, which speak for "
            f"{100 * self.ground:.0f} % of the usual ground"
        )

    def reach(self, xy: Floats) -> float:
        """Metres that a station speaks for. It follows the usual sites, so outages leave it be."""
        sites = xy[self.usual]
        spacing = Neighbours(sites).nearest(sites, 1 + _REACH_NEIGHBOURS)[0][:, -1]
        reach = np.ceil(2 * np.quantile(spacing, _REACH_QUANTILE) / _REACH_STEP) * _REACH_STEP
        return float(np.clip(reach, _SHORTEST_REACH, LONGEST_REACH))


def attendance(screened: Screened, rows: Ints) -> Iterator[Attendance]:
    """For each of `rows`, which are in order."""
    xy = screened.network.series.xy
    others = other_sites(xy, np.arange(len(xy)), np.ones(len(xy), bool), LONGEST_REACH)
    together = Crowds(xy, _SHARED_GROUND)
    block = rows // max(CELLS_AT_ONCE // len(xy), 1)
    for number in np.unique(block):
        yield from _attendance(screened, rows[block == number], others, together)


def _attendance(
    screened: Screened, rows: Ints, others: tuple[Floats, Ints], together: Crowds
) -> Iterator[Attendance]:
    series = screened.network.series
    past = slice(np.searchsorted(series.time, series.time[rows[0]] - MEMORY), rows[-1] + 1)
    value, heard, own = series.value[past], screened.heard(past), rows - past.start
    expected = _expected(heard, series.time[past], series.step)[own]
    reporting, usual = np.isfinite(value[own]), expected > _USUAL
    usual = np.where(usual.any(axis=1, keepdims=True), usual, heard[own])  # at a feed's start

    steps = max(1, round(_DIRTIER_FOR / series.step))
    highest = np.fmax.reduce([value, *(earlier(value, 1 + back) for back in range(steps))])[own]
    last = previous(value, steps)[own]
    silent = ~reporting & (usual | np.isfinite(last))
    stand_in = Around.find(np.where(reporting, highest, np.nan), others, silent, 1)
    neighbours = Around.find(np.where(usual, 0.0, np.nan), others, silent & usual, _STAND_INS)
    too_far = np.isnan(stand_in.distance[0]) | (stand_in.distance[0] > neighbours.distance[-1])
    dirtier = last > _DIRTIER_FACTOR * stand_in.value[0] + _DIRTIER_BY
    # A sensor that is screened out now was probably wrong just before.
    unspoken = (silent & usual & too_far) | (dirtier & ~heard[own])

    ground = expected / np.maximum(together.sums(expected), 1)
    lost = (ground * unspoken).sum(axis=1) / np.maximum(ground.sum(axis=1), 1e-9)
    for n, row in enumerate(rows):
        total = float(expected[n].sum())
        yield Attendance(int(row), reporting[n], usual[n], unspoken[n], total, float(1 - lost[n]))


def _expected(heard: Mask, time: Floats, step: float) -> Floats:
    """(t, n) from 0 to 1: the square of the share of the earlier steps at which a site reported.

    Squared, so that samplers which run every third or sixth day do not hold up the days between.
    """
    active = np.asarray(heard.any(axis=1, keepdims=True))
    shares = [
        (trailing_sum(heard, time, span) - heard)
        / np.maximum(trailing_sum(active, time, span) - active, 1)
        for span in (MEMORY, max(_OF_LATE[0], _OF_LATE[1] * step) + step)
    ]
    return np.square(np.maximum(*shares)).astype(np.float32)


def patience(step: float) -> float:
    """Seconds before the newest reading in which a ready step is looked for."""
    return max(3 * DAY, 7 * step)


def latest_ready(screened: Screened) -> int:
    """The row of the newest step that is ready."""
    series = screened.network.series
    heard = np.flatnonzero(np.isfinite(screened.network.instruments.value).any(axis=1))
    recent = heard[series.time[heard] >= series.time[heard[-1]] - patience(series.step)]
    steps = list(attendance(screened, recent))
    unready = f"{iso(series.time[recent[-1]])} has {steps[-1]}"
    ready = [step.row for step in steps if step.ready]
    if not ready:
        raise NoDataError(
            f"no step of the last {patience(series.step) / DAY:.0f} days of the feed is ready: "
            f"{unready}. Use --exclude for stations that are gone for good"
        )
    if not steps[-1].ready:
        log.warning("%s, so the latest ready step is %s", unready, iso(series.time[ready[-1]]))
    return ready[-1]


def check_age(start: float, step: float, max_age: str) -> None:
    """Refuse a feed whose latest ready step, from `start` for `step` seconds, is not fresh."""
    now = system_time.time()
    if start > now + step:
        raise NoDataError(
            f"the latest ready step starts at {iso(start)}, in the future, so --max-age cannot "
            "show that the feed is alive"
        )
    age, unit = now - start - step, {"m": 60, "h": HOUR, "d": DAY}[max_age[-1]]
    if age > float(max_age[:-1]) * unit:
        raise NoDataError(
            f"the latest ready step ended at {iso(start + step)}, {age / HOUR:,.1f} h ago: older "
            f"than --max-age {max_age}"
        )


@dataclass(frozen=True)
class Ground:
    """Which places the stations at `xy` (n, 2) speak for, at some steps."""

    xy: Floats
    voices: Mask  # (t, n) stations that report
    holes: Mask  # (t, n) silent ones; the ground nearest to them is not spoken for
    reach: Floats  # (t,) metres

    @classmethod
    def of(cls, xy: Floats, steps: list[Attendance], reach: float | None = None) -> "Ground":
        """A `reach` that is given is the whole rule."""
        return cls(
            xy,
            np.array([step.reporting for step in steps]),
            np.array([step.unspoken & (reach is None) for step in steps]),
            np.array([reach or step.reach(xy) for step in steps]),
        )

    def spoken_for(self, targets: Floats) -> Mask:
        """(t, m) for finite targets (m, 2): is the nearest voice or hole a voice in reach?"""
        members = self.voices | self.holes
        sites = np.flatnonzero(members.any(axis=0))
        if not len(sites):
            return np.zeros((len(members), len(targets)), bool)
        # One search serves every step. Where a step lacks the nearest station, the next is tried.
        search = Neighbours(self.xy[sites])
        distance, index = search.nearest(targets, 1)
        site, distance = sites[index[:, 0]], distance[:, 0]
        spoken = self.voices.take(site, axis=1) & (distance <= self.reach[:, None])
        lacking = ~members.take(site, axis=1) & (distance <= self.reach.max())
        step, target = np.divmod(np.flatnonzero(lacking), len(targets))
        rank = 1
        while len(step) and rank < len(sites):
            left = np.bincount(target, minlength=len(targets)) > 0
            distance, index = search.nearest(targets[left], _WIDER_SEARCH * rank)
            number = np.cumsum(left) - 1
            for column in range(rank, index.shape[1]):
                site = sites[index[number[target], column]]
                near = distance[number[target], column] <= self.reach[step]
                spoken[step, target] = self.voices[step, site] & near
                undecided = near & ~members[step, site]
                step, target = step[undecided], target[undecided]
            rank = index.shape[1]
        return spoken
