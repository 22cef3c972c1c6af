"""How much each station method looks at. Spans are in seconds, for steps of `step` seconds."""

from geointerp.core.clock import DAY

HISTORY = 168  # time steps that SPIN sees
WHOLE_NETWORK = 320  # sites; a network with more is worked on by regions
_POOLED_DAYS, _POOLED_STEPS = 28, 90  # at least, from which kriging chooses its covariance


def look_back(step: float) -> float:
    """The history of every step of a day."""
    return (HISTORY + 1) * step + DAY


def covariance_and_history(step: float) -> float:
    return max(pooled_span(step), look_back(step))


def pooled_span(step: float) -> float:
    return max(_POOLED_DAYS * DAY, _POOLED_STEPS * step) + 2 * DAY
