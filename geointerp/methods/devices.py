"""Where the work runs."""

from collections.abc import Callable
from typing import TypeVar

import torch

from geointerp.errors import UsageError

Answer = TypeVar("Answer")
_SMALLEST_SHARE = 1 / 256


def within_memory(work: Callable[[float], Answer]) -> Answer:
    """Call `work` with a share of its usual batch size, halved while the GPU runs out of memory."""
    share = 1.0
    while True:
        try:
            return work(share)
        except torch.OutOfMemoryError:
            if share <= _SMALLEST_SHARE:
                raise UsageError("the GPU has too little free memory; use --device cpu") from None
        share /= 2
        torch.cuda.empty_cache()


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UsageError(
            "--device cuda needs an NVIDIA GPU and a CUDA build of torch, and torch "
            f"{torch.__version__} "
            "sees no GPU here. Use --device cpu or auto"
        )
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def trains_in_half(device: torch.device) -> bool:
    """Whether bfloat16 is native here. Where it is emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
