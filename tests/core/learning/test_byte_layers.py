import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from clearscene.core.device import CPU
from clearscene.core.learning import byte_layers
from clearscene.core.learning.byte_layers import SIGNED, STEP, ByteConv, has_byte_convolution, on_levels
from clearscene.core.learning.layers import for_inference
from clearscene.core.learning.model_file import load_model, save_model
from clearscene.core.sar.network import Despeckler

x86 = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="bytes are convolved on x86 only"
)


def random_layer(seed, zero=0, size=3, stride=1):
    torch.manual_seed(seed)
    layer = ByteConv(6, 4, size, stride, zero).eval().requires_grad_(False)
    layer.norm.weight.normal_(), layer.norm.bias.normal_(2), layer.norm.running_var.uniform_(0.5, 2)
    return layer


def bytes_like(*shape):
    return torch.randint(256, shape, dtype=torch.uint8).contiguous(memory_format=torch.channels_last)


def by_scipy(layer, values, size=3, stride=1):
    padded = np.pad(values[0].numpy(), [(0, 0), *[(size // 2, size // 2)] * 2])
    sums = np.concatenate([signal.correlate(padded, kernel, "valid") for kernel in layer.kernel().numpy()])
    return layer.norm(torch.from_numpy(sums).float()[None, :, ::stride, ::stride])


@x86
@given(st.integers(0, 1000), st.integers(1, 20), st.integers(1, 20))
def test_bytes_give_what_scipy_gives(seed, rows, columns):
    layer, planes, plus = random_layer(seed), bytes_like(1, 6, rows, columns), bytes_like(1, 4, rows, columns)
    expected = by_scipy(layer, planes * STEP)
    layer.fold(CPU)
    assert (layer.unrounded(planes) - expected).abs().max() < 1e-4
    assert (layer.rectified(planes, plus.clone()) - (expected / STEP + plus).clamp(0, 255)).abs().max() < 0.51


@x86
@pytest.mark.parametrize(("size", "stride"), [(1, 1), (1, 2), (3, 1), (3, 2), (7, 2)])
@given(st.integers(0, 1000), st.integers(0, 255), st.integers(1, 20), st.integers(1, 20))
def test_negative_input_is_kept_and_padded_with_a_true_zero(size, stride, seed, zero, rows, columns):
    layer = random_layer(seed, zero, size, stride)
    values = (bytes_like(1, 6, rows, columns).float() - zero) * STEP
    expected = (by_scipy(layer, values, size, stride) / STEP).clamp(0, 255)
    layer.fold(CPU)
    assert (layer.rectified(layer.entering(values)) - expected).abs().max() < 0.51


@given(st.integers(0, 1000), st.integers(0, 255), st.booleans())
def test_signed_planes_keep_their_values_in_bytes_and_floats(seed, zero, in_bytes):
    layer, planes, shift = random_layer(seed, zero), bytes_like(1, 6, 9, 7), torch.randn(1, 6, 1, 1) * 3
    plus, bounds = bytes_like(1, 4, 9, 7), (-zero, 255 - zero)
    given = (planes + (shift / STEP).round().clamp(*bounds)).clamp(*bounds) * STEP
    expected = by_scipy(layer, given) / STEP
    if in_bytes and has_byte_convolution():
        layer.fold(CPU)
        shifted = layer.shifted(planes, shift)
        signed, summed = layer.signed(shifted).float() - SIGNED, layer.rectified(shifted, plus.clone(), SIGNED)
    else:
        shifted = layer.shifted(planes * STEP, shift)
        signed, summed = layer.signed(shifted) / STEP, layer.rectified(shifted, (plus.float() - SIGNED) * STEP) / STEP
    assert (signed - expected.clamp(-SIGNED, 255 - SIGNED)).abs().max() < 0.51
    assert (summed - (expected + plus - SIGNED).clamp(0, 255)).abs().max() < 0.51


@pytest.mark.parametrize(("normalised", "batches"), [(True, 1), (False, 0)])
def test_only_a_normalised_layer_follows_the_batch(normalised, batches):
    layer = ByteConv(2, 2, normalised=normalised)
    torch.nn.Sequential(layer).eval().train()(torch.rand(2, 2, 4, 4))
    assert layer.norm.num_batches_tracked == batches


@given(st.integers(0, 1000))
def test_no_two_neighbouring_products_overflow_sixteen_bits(seed):
    levels, _ = random_layer(seed)._levels()
    assert 255 * (levels[:, ::2].abs() + levels[:, 1::2].abs()).max() < 2**15


def test_gradients_pass_the_rounding_but_not_the_bounds():
    values = torch.tensor([-1, 0.51, 9.0], requires_grad=True)
    rounded = on_levels(values * 1)
    rounded.sum().backward()
    assert (rounded.tolist(), values.grad.tolist()) == ([0, 0.5, 255 / 32], [0, 1, 0])


def test_saving_a_model_rounds_no_weight_the_other_way(tmp_path):
    save_model(network := Despeckler(), tmp_path / "m", {})
    for before, after in zip(network.blocks, load_model(Despeckler, tmp_path / "m").blocks, strict=True):
        assert torch.allclose(before.first.kernel(), after.first.kernel(), atol=1e-6)


@x86
def test_the_despeckler_gives_the_same_in_bytes_and_floats(monkeypatch):
    monkeypatch.setenv("CLEARSCENE_FLOAT32", "1")
    network, image = load_model(Despeckler), torch.from_numpy(np.random.default_rng(0).gamma(4, 1, (1, 1, 64, 64)))
    inputs = (image.float(), torch.ones(1, 1, 64, 64), torch.tensor(4.0), torch.tensor(0.0))
    fast = for_inference(network, CPU)
    assert fast.blocks[0].first.packed is not None
    assert (fast(*inputs) / network(*inputs) - 1).abs().mean() < 0.005


def test_a_torch_without_the_operations_is_noticed(monkeypatch):
    monkeypatch.setattr(byte_layers, "ONE_DNN", torch.ops.no_such_library)
    assert not has_byte_convolution.__wrapped__()
