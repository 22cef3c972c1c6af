"""Reading PDG models of format 1."""

from dataclasses import replace

from torch.nn.functional import pad

from geointerp.methods.modelfile import Model
from geointerp.methods.pdg.features import CHANNELS
from geointerp.methods.pdg.network import FILTERS, first_filters

_RENAMED = {"encoder.up.0.": "encoder.up.", "encoder.up.1.": "denoiser.context."}
_FILTERS = 3  # that format 1 had; they are the first that a network starts with


def from_format_1(model: Model) -> Model:
    """The same function. It gives no weight to the inputs and filters that it did not have."""
    weights = {}
    for name, tensor in model.weights.items():
        old = next((each for each in _RENAMED if name.startswith(each)), None)
        weights[name.replace(old, _RENAMED[old]) if old else name] = tensor
    taps = weights["encoder.down.0.matrix"].unflatten(1, (9, -1))
    added = FILTERS - _FILTERS
    weights |= {
        "encoder.down.0.matrix": pad(taps, (0, 4 * CHANNELS - taps.shape[2])).flatten(1),
        "denoiser.filters": first_filters(),
        "denoiser.target.weight": pad(weights["denoiser.target.weight"], (0, FILTERS)),
        "denoiser.out.weight": pad(weights["denoiser.out.weight"], (0, 0, 0, added)),
        "denoiser.out.bias": pad(weights["denoiser.out.bias"], (0, added)),
    }
    # No command could switch off the encoder or the anchor.
    kept = {
        name: each for name, each in model.settings.items() if name not in ("encoder", "anchor")
    }
    settings = kept | {"coarse_width": 2 * kept["width"], "head": False}
    return replace(model, settings=settings, weights=weights)
