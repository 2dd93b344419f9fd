import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from clearscene.core.clouds.masker import cloud_logits, most_likely
from clearscene.core.clouds.network import WIDE_SHARE, CloudNet
from clearscene.core.clouds.radiometry import FEATURES, TRAITS, Radiometry
from clearscene.core.device import CPU
from clearscene.core.learning.byte_layers import has_byte_convolution
from clearscene.core.learning.layers import for_inference
from clearscene.core.learning.model_file import load_model
from helpers import iou, read


class Echo(torch.nn.Module):
    def forward(self, features, traits):
        return features[:, :3]


@given(st.integers(2, 9), st.integers(2, 9), st.tuples(*[st.sampled_from(range(0, 128, 16))] * 2))
@torch.no_grad()
def test_the_wide_view_lands_on_the_pixels_it_came_from(down, across, corner):
    network, traits = CloudNet().eval(), torch.zeros(1, TRAITS)
    network.wide = Echo()
    ramps = torch.zeros(1, FEATURES, 16 * down, 16 * across)
    ramps[0, :2] = torch.from_numpy(np.indices(ramps.shape[2:]))
    blend = network.logits(*network.entry(ramps), traits, corner)
    wide = (blend - (1 - WIDE_SHARE) * network.close(ramps, traits)) / WIDE_SHARE
    assert (wide - ramps[:, :3])[..., 4:-4, 4:-4].abs().max() < 0.01  # a ramp survives reducing and enlarging


@pytest.mark.parametrize(("darkest", "share"), [(-9, 0), (0, 0), (13, 1), (200, 1)])
@torch.no_grad()
def test_offsets_move_the_logits_unless_the_darkest_ground_is_black(darkest, share):
    bands = torch.linspace(darkest - 20, 255, 3 * 32 * 32).view(32, 32, 3).permute(2, 0, 1).clamp_min(darkest)
    network, radiometry = CloudNet().eval(), Radiometry.of(bands.flatten(1))
    scene = radiometry.features(bands)[None], radiometry.traits()[None]
    before = network(*scene)
    network.offsets.copy_(offsets := torch.tensor([0, 0.4, -0.3]))
    assert torch.allclose(network(*scene) - before, share * offsets[:, None, None], atol=1e-5)


@pytest.mark.parametrize("share", [0, 1])
@torch.no_grad()
def test_each_shipped_u_net_finds_clouds_by_itself(samples, monkeypatch, share):
    monkeypatch.setattr("clearscene.core.clouds.network.WIDE_SHARE", share)
    bands = torch.from_numpy(read(samples["cloudy_before"])[[2, 1, 0, 3]].astype("f4"))
    scene = bands, torch.ones_like(bands[0], dtype=torch.bool), Radiometry.of(bands.flatten(1))
    found = most_likely(cloud_logits(load_model(CloudNet), *scene)).numpy()
    assert iou(found, read(samples["cloudy_before_mask"])) > 0.7


@pytest.mark.parametrize("number_format", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("in_bytes", {False, has_byte_convolution()})
@torch.no_grad()
def test_every_number_format_gives_the_mask_that_training_sees(samples, monkeypatch, number_format, in_bytes):
    monkeypatch.setattr("clearscene.core.learning.layers.fast_dtype", lambda _: number_format)
    monkeypatch.setattr("clearscene.core.learning.byte_layers.has_byte_convolution", lambda: in_bytes)
    bands = torch.from_numpy(read(samples["cloudy_before"])[[2, 1, 0, 3], :256, :256].astype("f4"))
    scene = (bands, torch.ones_like(bands[0], dtype=torch.bool), Radiometry.of(bands.flatten(1)))
    network = load_model(CloudNet)
    fast = for_inference(network, CPU)
    found, expected = (most_likely(cloud_logits(each, *scene)) for each in (fast, network))
    assert (fast.close.stem.packed is not None) == in_bytes
    assert (found != expected).float().mean() < 0.005
