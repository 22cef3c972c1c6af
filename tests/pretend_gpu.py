"""CUDA's rules of placement on a machine without it. The numbers are computed on the CPU."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

GPU, CPU = torch.device("cuda"), torch.device("cpu")
CROSSES_DEVICES = {"copy_", "_has_compatible_shallow_copy_type", "__set__"}
TAKES_HOST_INDICES = {"__getitem__", "__setitem__"}
WAITING = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__", "nonzero", "unique"}
WAITING |= {"linalg_inv", "linalg_cholesky", "masked_select", "new_tensor"}


def on_gpu(tensor):
    # The mark is on the storage, so that views and parameters share it.
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def tensors_in(values):
    return [each for each in tree_leaves(values) if isinstance(each, torch.Tensor)]


def is_device(value):
    return isinstance(value, torch.device) or (isinstance(value, str) and value in ("cpu", "cuda"))


def makes_the_host_wait(name, args, devices):
    """A blocking copy, or a result whose shape or error code is known only on the device."""
    if name in TAKES_HOST_INDICES:
        return any(each.dtype == torch.bool and on_gpu(each) for each in tensors_in(args[1]))
    return name in WAITING or devices[:1] == [CPU]


class PretendGpu(TorchFunctionMode):
    """Within it, "cuda" is a device. Mixing its tensors with the CPU's raises, as does .numpy()."""

    operations = 0  # that ran on it
    waits = 0  # of those, the ones for which the host would have to wait

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        if name in ("_parse_to", "device"):
            return function(*args, **kwargs)
        given = tensors_in((args, kwargs))
        placed = any(map(on_gpu, given))
        if name == "__get__" and function.__self__.__name__ == "device":
            return GPU if placed else CPU
        if placed and name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        devices = [torch.device(each) for each in tree_leaves((args, kwargs)) if is_device(each)]
        if name == "cpu":
            devices = [CPU]
        elif name == "to" and len(given) == 2:
            devices = [GPU if on_gpu(given[1]) else CPU]
        elif placed and name not in CROSSES_DEVICES:
            self._check_operands(name, args, kwargs)

        self.waits += placed and makes_the_host_wait(name, args, devices)
        wanted = devices[0].type == "cuda" if devices else placed
        args, kwargs = tree_map(lambda each: CPU if is_device(each) else each, (args, kwargs))
        answer = function(*args, **kwargs)
        if name in CROSSES_DEVICES:
            return answer
        if isinstance(answer, torch.Tensor) and devices and wanted != on_gpu(answer):
            answer = answer.clone()
        if wanted:
            self.operations += 1
            for tensor in tensors_in(answer):
                tensor.untyped_storage().on_gpu = True
            if kwargs.get("generator") is not None:
                raise RuntimeError(f"{name}: a CPU generator cannot fill a tensor on cuda")
        return answer

    def _check_operands(self, name, args, kwargs):
        if name in TAKES_HOST_INDICES and on_gpu(args[0]):
            args = (args[0], *args[2:])
        if any(each.ndim and not on_gpu(each) for each in tensors_in((args, kwargs))):
            raise RuntimeError(f"{name}: expected all tensors to be on the same device")
