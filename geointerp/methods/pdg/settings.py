"""What defines a PDG model besides its weights."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PdgSettings:
    width: int = 48  # encoder channels at half resolution; twice as many at a quarter
    steps: int = 50  # T, the length of the diffusion
    k_max: int = 12  # readings that a target attends to at step T
    k_min: int = 6  # and at step 0
    mask: bool = True  # off: a wide, fixed neighbourhood at every step
    variogram_weight: float = 0.02  # lambda of equation 9
    encoder: bool = True  # off: the denoiser has no context but the readings
    anchor: bool = True  # off: generate the departure from a broad local mean instead
