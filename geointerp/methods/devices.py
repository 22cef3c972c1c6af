"""Where the work runs."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from geointerp.errors import UsageError

log = logging.getLogger(__name__)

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


def upload(array: ArrayLike, device: torch.device, dtype: torch.dtype = torch.float32) -> Tensor:
    """A contiguous tensor on the device. The copy does not wait for the device's queue to drain."""
    return torch.as_tensor(np.ascontiguousarray(array), dtype=dtype).to(device, non_blocking=True)


class BatchSize(NamedTuple):
    cpu: int
    gpu: int

    def on(self, device: torch.device) -> int:
        return self.cpu if device.type == "cpu" else self.gpu


def choose_device(name: str) -> torch.device:
    obstacle = "" if name == "cpu" else _gpu_obstacle()
    if name == "cuda" and obstacle:
        raise UsageError(
            "--device cuda needs an NVIDIA GPU and a CUDA build of torch, and torch "
            f"{torch.__version__} {obstacle}. Use --device cpu or auto"
        )
    return torch.device("cpu" if name == "cpu" or obstacle else "cuda")


def _gpu_obstacle() -> str:
    """Why no GPU can be used, if none can. torch also counts cards that it has no kernels for."""
    if not torch.cuda.is_available():
        return "sees no GPU here"
    try:
        torch.ones(2, device="cuda").square().sum().item()
    except (RuntimeError, AssertionError) as error:
        obstacle = f"cannot run on this GPU: {str(error).partition(chr(10))[0]}"
        log.warning("torch %s", obstacle)
        return obstacle
    return ""


@contextmanager
def exact_convolutions() -> Iterator[None]:
    """By default a GPU rounds float32 convolutions to ten bits, and would differ from the CPU.

    `cudnn.flags` would raise if the calling program had set a precision of its own.
    """
    cudnn: Any = torch.backends.cudnn
    before = cudnn.conv.fp32_precision, cudnn.deterministic
    cudnn.conv.fp32_precision, cudnn.deterministic = "ieee", True
    try:
        yield
    finally:
        cudnn.conv.fp32_precision, cudnn.deterministic = before


def trains_in_half(device: torch.device) -> bool:
    """Whether bfloat16 is native here. Where it is emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
