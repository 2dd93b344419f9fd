import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from clearscene.core.clouds.masker import cloud_logits, most_likely
from clearscene.core.clouds.network import CloudNet
from clearscene.core.clouds.radiometry import Radiometry
from clearscene.core.device import CPU
from clearscene.core.learning.byte_layers import has_byte_convolution
from clearscene.core.learning.layers import for_inference
from clearscene.core.learning.model_file import load_model
from clearscene.core.learning.patches import noise
from clearscene.core.learning.rounded_conv import RoundedConv, as_bytes
from helpers import read

in_bytes = pytest.mark.skipif(not has_byte_convolution(), reason="bytes are convolved on x86 only")


@pytest.fixture(autouse=True, scope="module")
def without_bfloat16():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLEARSCENE_FLOAT32", "1")
        yield


@given(st.integers(0, 1000), st.integers(1, 40), st.sampled_from([0, 1e-3, 1, 1e4]), st.floats(-50, 50))
def test_bytes_hold_any_range_to_half_a_level(seed, rows, spread, mean):
    planes = noise(np.random.default_rng(seed), 2, 4, rows, 5) * spread + mean
    levels, step, zero = as_bytes(planes)
    assert 0 <= zero <= 255
    assert ((levels.double() - zero) * step - planes).abs().max() <= planes.abs().max() / 253 + 1e-12


@in_bytes
@given(st.integers(0, 1000), st.sampled_from([3, 7]), st.sampled_from([1, 2]), st.floats(-2, 2), st.booleans())
def test_the_layer_gives_what_scipy_gives(seed, size, stride, mean, with_sum):
    torch.manual_seed(seed)
    layer, planes = RoundedConv(6, 4, size, stride).eval().requires_grad_(False), torch.randn(1, 6, 19, 12) + mean
    layer.norm.weight.uniform_(-1, 1), layer.norm.bias.normal_()
    padded = np.pad(planes[0].numpy(), ((0, 0), (size // 2,) * 2, (size // 2,) * 2))
    sums = np.concatenate([signal.correlate(padded, kernel, "valid") for kernel in layer.conv.weight.numpy()])
    expected = layer.norm(torch.from_numpy(sums).float()[None, :, ::stride, ::stride])
    plus = torch.randn_like(expected) * with_sum
    layer.fold(CPU)
    found = layer.rectified(planes.contiguous(memory_format=torch.channels_last), plus.clone() if with_sum else None)
    assert layer.packed is not None
    assert (found - (expected + plus).relu()).abs().max() < 0.07


@in_bytes
@torch.no_grad()
def test_the_cloud_mask_is_the_same_in_bytes_and_floats(samples):
    bands = torch.from_numpy(read(samples["cloudy_before"])[[2, 1, 0, 3]].astype("f4"))
    scene = (bands, torch.ones_like(bands[0], dtype=torch.bool), Radiometry.of(bands.flatten(1)))
    network = load_model(CloudNet)
    fast = for_inference(network, CPU)
    rounded, exact = (most_likely(cloud_logits(each, *scene)) for each in (fast, network))
    assert fast.close.stem.packed is not None
    assert (rounded != exact).float().mean() < 0.005
