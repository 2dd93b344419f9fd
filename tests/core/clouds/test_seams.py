import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from clearscene import core
from clearscene.core.clouds import scene
from clearscene.core.clouds.seams import FADE, CrossFade, overlapping_tiles
from helpers import read, write

sizes, sides = st.integers(1, 900), st.sampled_from([192, 256, 512])


def joined(width, height, side, planes_of):
    whole, tiles = torch.full((height, width), torch.nan), overlapping_tiles(width, height, side)
    fade = CrossFade(tiles)

    def join(index, tile):
        whole[tile.core.slices] = tile.trim(fade.blended(tile, lambda: planes_of(index, tile.padded)))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(join, range(len(tiles)), tiles))
    return whole


@given(sizes, sizes, sides)
def test_tiles_that_agree_are_joined_unchanged(width, height, side):
    truth = torch.rand(height, width, generator=torch.Generator().manual_seed(0))
    assert torch.equal(joined(width, height, side, lambda _, window: truth[window.slices].clone()), truth)


@given(sizes, sizes, sides)
def test_tiles_that_disagree_are_joined_without_a_step(width, height, side):
    levels = np.random.default_rng(width).integers(2, size=25).tolist()
    whole = joined(width, height, side, lambda at, window: torch.full((window.height, window.width), levels[at] / 1))
    assert all((whole.diff(dim=axis).abs() <= 1.001 / FADE).all() for axis in (0, 1))
    assert whole[0, 0] == levels[0]


def test_a_tile_that_is_found_early_waits_for_the_one_before():
    def slow_first(at, window):
        time.sleep(0 if at else 0.1)
        return torch.full((window.height, window.width), at / 1)

    assert joined(512, 1, 256, slow_first)[0, 256 + FADE // 2].item() == pytest.approx(0.5, abs=0.01)


def test_a_tile_that_fails_does_not_hold_up_the_next():
    with pytest.raises(ZeroDivisionError):
        joined(900, 900, 256, lambda at, window: torch.full((window.height, window.width), 1 / at))


@pytest.mark.parametrize("metres", [10, 2])
def test_a_cloud_that_only_one_tile_sees_gets_no_straight_edge(tmp_path, monkeypatch, metres):
    def disputed(network, bands, valid, radiometry, corner):
        """The left tile leans to cloud and the right one to clear; both lean more to cloud farther down."""
        lean = 1 if bands[0, 0, 0] == 100 else -1
        cloud = lean + torch.linspace(-0.9, 0.9, len(valid))[:, None].expand(valid.shape)
        return torch.stack([0 * cloud, cloud, cloud - 9])

    monkeypatch.setattr(scene, "cloud_logits", disputed)
    factor = 2 if metres < scene.FINEST_METRES else 1
    pixels = np.full((1, 256 * factor, 1700 * factor), 101, "u1")
    pixels[:, :, :8] = 100
    path = write(tmp_path / "in.tif", pixels, transform=(500_000, metres, 0, 2e6, 0, -metres))
    core.detect_clouds(path, tmp_path / "out.tif")
    edge = (read(tmp_path / "out.tif") == 1).sum(1) / factor
    assert np.ptp(edge) > 0.7 * FADE
    assert np.abs(np.diff(edge)).max() <= 2
