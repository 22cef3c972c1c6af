"""Model files: safetensors, with a format version, settings and a checksum."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from geointerp import __version__
from geointerp.errors import InputError

FORMAT = 2


@dataclass(frozen=True)
class Model:
    method: str  # pdg or spin
    settings: dict[str, Any]
    weights: dict[str, Tensor]
    training: dict[str, Any] = field(
        default_factory=dict
    )  # how it came to be; not needed to run it


def _checksum(description: str, weights: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(description.encode())
    for name, tensor in sorted(weights.items()):
        digest.update(f"{name}{tensor.dtype}{tuple(tensor.shape)}".encode())
        digest.update(tensor.flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def save_model(path: Path, model: Model) -> None:
    weights = {name: tensor.detach().cpu().contiguous() for name, tensor in model.weights.items()}
    description = json.dumps(
        {
            "method": model.method,
            "settings": model.settings,
            "training": model.training,
            "writer": __version__,
        }
    )
    metadata = {
        "geointerp_format": str(FORMAT),
        "model": description,
        "sha256": _checksum(description, weights),
    }
    path.write_bytes(safetensors.torch.save(weights, metadata))


def load_model(path: Path) -> Model:
    try:
        path.stat()
        with safetensors.safe_open(path, "pt") as stored:
            metadata, names = stored.metadata() or {}, stored.keys()
            # Copies, since Windows cannot replace a file that is still mapped.
            weights = {name: stored.get_tensor(name).clone() for name in names}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except (safetensors.SafetensorError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a model file: {error}") from error
    version = metadata.get("geointerp_format", "")
    if not version.isdecimal():
        raise InputError(f"{path} is damaged, or is not a geointerp model")
    if int(version) > FORMAT:
        raise InputError(
            f"{path} has format {version}, newer than this release's {FORMAT}; upgrade geointerp"
        )
    if int(version) < 1 or metadata.get("sha256") != _checksum(metadata.get("model", ""), weights):
        raise InputError(f"{path} is damaged: its checksum does not match")
    described = json.loads(metadata["model"])
    model = Model(described["method"], described["settings"], weights, described["training"])
    return _from_format_1(model) if int(version) == 1 else model


def _from_format_1(model: Model) -> Model:
    from geointerp.methods.pdg import migration as pdg
    from geointerp.methods.spin import migration as spin

    migrate = {"pdg": pdg.from_format_1, "spin": spin.from_format_1}.get(model.method)
    return migrate(model) if migrate else model
