"""Without a GPU, a stand-in device shows whether any tensor strays from its device."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from clearscene.core.device import CPU
from clearscene.scripts import gpu_check

ELSEWHERE = torch.device("meta")
aten = torch.ops.aten
# As on CUDA, these take CPU tensors too.
MIXED = {aten.copy_.default, aten.index.Tensor, aten.index_put_.default}


class Remote(torch.Tensor):
    """Claims to be on another device, and keeps its numbers in a CPU tensor."""

    @staticmethod
    def __new__(cls, numbers):
        remote = torch.Tensor._make_wrapper_subclass(
            cls, numbers.shape, numbers.stride(), numbers.storage_offset(), dtype=numbers.dtype, device=ELSEWHERE
        )
        remote.numbers = numbers
        return remote

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return dispatch(function, args, kwargs or {})


def dispatch(function, args, kwargs):
    tensors = [value for value in tree_leaves((args, kwargs)) if isinstance(value, torch.Tensor)]
    remote = any(isinstance(tensor, Remote) for tensor in tensors)
    if remote and function not in MIXED and any(not isinstance(t, Remote) and t.ndim for t in tensors):
        raise RuntimeError(f"{function} got tensors on two devices")
    if kwargs.get("device") is not None:
        remote, kwargs = kwargs["device"] == ELSEWHERE, {**kwargs, "device": CPU}
    plain_args, plain_kwargs = tree_map(lambda v: v.numbers if isinstance(v, Remote) else v, (args, kwargs))
    result = function(*plain_args, **plain_kwargs)
    if args and isinstance(args[0], torch.Tensor) and function._schema.name.endswith("_"):
        return args[0]
    return tree_map(lambda v: Remote(v) if remote and isinstance(v, torch.Tensor) else v, result)


class SecondDevice(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return dispatch(function, args, kwargs or {})


CASES = gpu_check.methods(96) | gpu_check.trainers(1)


@pytest.fixture
def second_device(monkeypatch, in_float32):
    """torch.tensor bypasses the dispatcher, so it is routed by hand."""
    make = torch.tensor
    monkeypatch.setattr(torch, "tensor", lambda data, device=CPU, **more: make(data, **more).to(device))
    monkeypatch.setattr(Remote, "new_tensor", lambda self, data: make(data, dtype=self.dtype).to(ELSEWHERE), False)
    yield


def test_the_stand_in_notices_a_stray_tensor():
    with SecondDevice(), pytest.raises(RuntimeError, match="two devices"):
        torch.ones(3).to(ELSEWHERE) + torch.ones(3)


@pytest.mark.parametrize("name", CASES)
def test_no_tensor_strays(name, second_device):
    expected = CASES[name](CPU)
    with SecondDevice():
        found = CASES[name](ELSEWHERE)
    assert abs(found - expected).mean() < 0.002 * abs(expected).mean()
