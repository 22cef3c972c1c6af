"""What defines a PDG model besides its weights."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PdgSettings:
    width: int = 48  # encoder channels at half resolution
    coarse_width: int = 128  # and at a quarter
    steps: int = 50  # T, the length of the diffusion
    k_max: int = 12  # readings that a target attends to at step T
    k_min: int = 6  # and at step 0
    mask: bool = True  # off: a wide, fixed neighbourhood at every step
    variogram_weight: float = 0.02  # lambda of equation 9
    attention: bool = True  # off: the denoiser does not see the readings
    step_embedding: bool = True  # off: it is not told the step
    head: bool = True  # off, as in format 1: the denoiser gives the mean too, at step T
