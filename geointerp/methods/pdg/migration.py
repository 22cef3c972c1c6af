"""Reading PDG models of format 1."""

from dataclasses import replace

from torch.nn.functional import pad

from geointerp.methods.modelfile import Model
from geointerp.methods.pdg.features import CHANNELS

_RENAMED = {"encoder.up.0.": "encoder.up.", "encoder.up.1.": "denoiser.context."}


def from_format_1(model: Model) -> Model:
    """The same function. It gives no weight to the inputs that it did not have."""
    weights = {}
    for name, tensor in model.weights.items():
        old = next((each for each in _RENAMED if name.startswith(each)), None)
        weights[name.replace(old, _RENAMED[old]) if old else name] = tensor
    taps = weights["encoder.down.0.matrix"].unflatten(1, (9, -1))
    weights["encoder.down.0.matrix"] = pad(taps, (0, 4 * CHANNELS - taps.shape[2])).flatten(1)
    # No command could switch off the encoder or the anchor.
    kept = {
        name: each for name, each in model.settings.items() if name not in ("encoder", "anchor")
    }
    settings = kept | {"coarse_width": 2 * kept["width"], "head": False}
    return replace(model, settings=settings, weights=weights)
