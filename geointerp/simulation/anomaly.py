"""The magnetic anomaly over random geology. Distances are in line spacings."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from geointerp.core.arrays import Floats
from geointerp.core.lattice import sample_cubic
from geointerp.simulation.rocks import ROCKS, Terrane, log_uniform

STEP = 0.1
_MARGIN = 1.6  # hides the edges, where the Fourier transform wraps round


@dataclass(frozen=True)
class Anomaly:
    """A field over the square from 0 to `width`, with its derivative upwards."""

    planes: Floats
    width: float
    clearance: float  # from the sensor down to the shallowest sources
    zoom: float = 1.0  # units of the planes in one line spacing

    def at(self, xy: Floats, rise: Floats | float = 0.0) -> Floats:
        """The field at points (n, 2) that lie `rise` above the nominal flight level."""
        field, upwards = sample_cubic(self.planes, (xy * self.zoom + _MARGIN) / STEP)
        return np.asarray(field + rise * self.zoom * upwards)

    def with_wider_lines(self, factor: float) -> "Anomaly":
        """The same ground, measured in spacings that are `factor` times as wide."""
        return Anomaly(
            self.planes, self.width / factor, self.clearance / factor, self.zoom * factor
        )

    def vertical_gradient(self) -> "Anomaly":
        """What a gradiometer reads. It fades with height over about the clearance."""
        gradient = -self.planes[1] / self.planes[1].std()
        fading = -gradient / (self.clearance * self.zoom)
        return replace(self, planes=np.stack([gradient, fading]))


def simulate_anomaly(rng: Generator, width: float) -> Anomaly:
    """One to five layers of rock under any inducing field, at about unit amplitude."""
    ground = Terrane(rng, 2 * round((width / 2 + _MARGIN) / STEP), STEP)
    clearance = log_uniform(rng, 0.07, 0.45) if rng.random() < 0.83 else log_uniform(rng, 0.4, 1.5)
    inducing = _direction(rng)
    sensed = inducing if rng.random() < 0.92 else np.eye(3)[rng.integers(3)]
    rocks = list(ROCKS)
    planes = np.zeros((2, *ground.x.shape))
    for layer in range(rng.choice([1, 2, 3, 4, 5], p=[0.08, 0.2, 0.3, 0.25, 0.17])):
        magnetisation = rocks[rng.choice(len(rocks), p=list(ROCKS.values()))](ground)
        if layer and rng.random() < 0.5:
            magnetisation = magnetisation * _domain(ground)
        moment = inducing + (rng.random() < 0.3) * rng.uniform(0.3, 2) * _direction(rng)
        spectrum = np.fft.rfft2(magnetisation) * _response(ground, sensed, moment)
        depth = clearance * (log_uniform(rng, 1, 4) if layer else 1)
        field = _continue_up(ground, spectrum, depth)
        if rng.random() < 0.4:  # cover that thickens across the area
            cover = _domain(ground, sharpness=1.5)
            field += cover * (_continue_up(ground, spectrum, depth * rng.uniform(1.5, 4)) - field)
        planes += (
            field * rng.lognormal(0, 0.8) * (depth / clearance) ** 0.4 / (field[0].std() + 1e-9)
        )
    # Real ground is seldom blank: faint texture above, and deep sources beneath.
    faint = ((clearance, log_uniform(rng, 0.01, 0.5)), (clearance + 2, log_uniform(rng, 0.2, 8)))
    size = planes[0].std() + 1e-3
    for depth, share in faint:
        texture = ground.noise(4, rng.uniform(2, 3.2), log_uniform(rng, 1, 3))
        texture *= np.exp(rng.uniform(0, 0.8) * ground.noise(1.5, 4) * (depth == clearance))
        field = _continue_up(ground, np.fft.rfft2(texture), depth)
        planes += field * share * size / field[0].std()
    return Anomaly(planes / planes[0].std(), width, clearance)


def _direction(rng: Generator) -> Floats:
    """A unit vector (x, y, down); steep fields are the commonest."""
    inclination = rng.uniform(0.7, 1.5) if rng.random() < 0.75 else rng.uniform(0, 0.7)
    declination = rng.uniform(0, 2 * np.pi)
    flat = np.cos(inclination)
    return np.array([flat * np.cos(declination), flat * np.sin(declination), np.sin(inclination)])


def _domain(ground: Terrane, sharpness: float = 4.0) -> Floats:
    """A weight that is 1 over part of the ground and 0 over the rest."""
    outline = ground.noise(3.0, 5, 2) + ground.rng.uniform(-0.8, 0.8)
    return np.asarray(0.5 + 0.5 * np.tanh(sharpness * outline))


def _response(ground: Terrane, sensed: Floats, moment: Floats) -> NDArray[np.complex128]:
    """From magnetisation to field at the top of a dipping slab, in the wavenumber domain."""
    kx, ky, k = ground.kx, ground.ky, np.maximum(ground.k, 1e-9)
    phases = [down + 1j * (east * kx + north * ky) / k for east, north, down in (sensed, moment)]
    lean = ground.rng.normal(0, 0.5, 2)
    decay = k + 1j * (lean[0] * kx + lean[1] * ky)
    slab = k / decay * (1 - np.exp(-decay * log_uniform(ground.rng, 0.1, 6)))
    return np.asarray(phases[0] * phases[1] * slab)


def _continue_up(ground: Terrane, spectrum: NDArray[np.complex128], height: float) -> Floats:
    raised = spectrum * np.exp(-ground.k * height)
    return np.fft.irfft2(np.stack([raised, -ground.k * raised]), ground.x.shape)
