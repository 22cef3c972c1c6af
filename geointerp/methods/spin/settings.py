"""What defines a SPIN model besides its weights."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class SpinSettings:
    step: float | None = None  # seconds; the prior takes hours or days
    covariates: Sequence[str] = ()  # that the TCN sees
    centres: Sequence[float] = ()  # what standardises each of them
    scales: Sequence[float] = ()
    wind_scale: float = 4.0  # m/s that make a unit of advection
    cut_metres: float = 200e3  # no edge is longer; the Gaussian's sigma is a quarter of this
    width: int = 24
    station_width: int = 96
    kriged: int = 6  # learnt channels that reach targets through the kriging weights
    # These four come from the recent data. Only a model of format 1 has them fixed.
    range_metres: float | None = None  # the anchor's covariance
    noise_metres: float | None = None
    level: float | None = None  # a typical compressed reading
    miss: float | None = None  # and a typical error of the anchor
    # Having learnt nothing of the ground from covariates, it stays within its stations' range, and
    # its expected value is kriging's. Its correction suits a median, and would bias that.
    cautious: bool = False
    tcn: bool = True
    geospatial: bool = True
    diffusion: bool = True
    advection: bool = True
    masking: bool = True  # off: every batch hides the same stations
    inference_weight: float = 1.0
    first_guess_weight: float = 0.5  # lambda 1
    aod_weight: float = 0.1  # lambda 2
