"""Reading SPIN models of format 1."""

from dataclasses import replace

import torch
from torch.nn.functional import pad

from geointerp.methods.contract import WIND
from geointerp.methods.modelfile import Model
from geointerp.methods.spin.inputs import CONDITIONS, STATION_FEATURES


def from_format_1(model: Model) -> Model:
    """The same function. It gives no weight to the inputs that it did not have."""
    old, width = model.settings, model.settings["width"]
    settings = old | {"station_width": 2 * width, "kriged": 3}
    if set(WIND) <= set(old["covariates"]):
        settings["wind_scale"] = old["scales"][old["covariates"].index(WIND[0])]
    features, context = model.weights["station.0.weight"].tensor_split([-width], 1)
    features = pad(features, (0, STATION_FEATURES - features.shape[1]))
    weights = model.weights | {
        "station.0.weight": torch.cat([features, context], 1),
        "conditions.weight": torch.zeros(width, CONDITIONS),
        "conditions.bias": torch.zeros(width),
    }
    return replace(model, settings=settings, weights=weights)
