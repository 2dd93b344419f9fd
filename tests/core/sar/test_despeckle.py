import importlib

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from osgeo import gdal

from clearscene import core
from clearscene.core.learning.model_file import load_model
from clearscene.core.sar import classic
from clearscene.core.sar.estimate import estimate_speckle
from clearscene.core.sar.network import Coarser, Despeckler
from clearscene.core.speckle import simulate_speckle
from helpers import enl, read, speckled, write

FIELDS = np.kron(np.array([[0.02, 0.3], [0.1, 0.005]]), np.ones((96, 96)))


@pytest.fixture
def despeckle(tmp_path):
    def run(pixels, nodata=None, **options):
        core.despeckle(write(tmp_path / "in.tif", pixels, nodata), tmp_path / "out.tif", **options)
        return read(tmp_path / "out.tif")

    return run


@pytest.mark.parametrize(("looks", "correlation"), [(1, 0), (1, 0.35), (4.4, 0.7), (9, 0.3)])
def test_speckle_is_simulated_and_estimated_as_asked(looks, correlation):
    speckle = simulate_speckle((400, 400), looks, (correlation, correlation), np.random.default_rng(0))
    assert speckle.mean() == pytest.approx(1, abs=0.02)
    assert enl(speckle) == pytest.approx(looks, rel=0.05)
    assert np.corrcoef(speckle[1:].ravel(), speckle[:-1].ravel())[0, 1] == pytest.approx(correlation, abs=0.02)
    found = estimate_speckle([(speckle, speckle > -1)])
    assert found.looks == pytest.approx(looks, rel=0.15)
    assert found.correlation == pytest.approx(correlation, abs=0.05)


@pytest.mark.parametrize("looks", [1, 4, 40])
def test_fields_turn_smooth_and_keep_their_mean_and_edges(despeckle, looks):
    found = despeckle(speckled(FIELDS, looks)) / FIELDS
    for field in (found[10:86, 10:86], found[106:182, 106:182]):
        assert enl(field) > 20 * looks
        assert abs(10 * np.log10(field.mean())) < 0.25
    assert np.allclose(found[10:86, [94, 97]].mean(0), 1, atol=0.25)


def test_units_and_calibration_do_not_matter(despeckle):
    counts = (np.sqrt(speckled(FIELDS, 4)) * 3000).round().astype("u2")
    noisy = (counts / 3000).astype("f4") ** 2
    expected = despeckle(noisy)
    phase = np.exp(1j * np.random.default_rng(0).uniform(0, 7, noisy.shape))
    for found in (
        despeckle(noisy * 1e9) / 1e9,
        despeckle(noisy * 1e-9) / 1e-9,
        10 ** (despeckle(10 * np.log10(noisy)) / 10),
        10 ** (despeckle(10 * np.log10(noisy) + 55) / 10 - 5.5),
        (despeckle(counts) / 3000) ** 2,
        despeckle((np.sqrt(noisy) * phase).astype("c8")),
    ):
        assert abs(10 * np.log10(found / expected)).mean() < 0.01


def test_reflectors_are_kept(despeckle):
    scene = speckled(np.full((128, 128), 0.05), 4)
    scene[31::32, 20::31] = 50
    assert abs(10 * np.log10(despeckle(scene)[31:-1:32, 20::31] / 50)).max() < 1


def test_negative_values_from_noise_removal_keep_the_mean(despeckle):
    noisy = speckled(np.full((160, 160), 0.003), 4) - 0.002
    found = despeckle(noisy)
    assert found.min() > 0
    assert found.mean() == pytest.approx(0.001, rel=0.08)


@pytest.mark.parametrize("method", ["dscn", "lee", "frost"])
def test_nodata_does_not_bleed(despeckle, method):
    scene = speckled(np.ones((300, 100)), 4)
    scene[:, :41] = -99
    found = despeckle(scene, -99, method=method)
    assert np.isnan(found[:, :41]).all()
    assert found[:, 41].mean() == pytest.approx(1, abs=0.08)


def test_the_tile_size_does_not_show(despeckle, monkeypatch):
    noisy = speckled(FIELDS, 1)
    expected = despeckle(noisy)
    monkeypatch.setattr(importlib.import_module("clearscene.core.sar.despeckle"), "TILE", 64)
    assert abs(10 * np.log10(despeckle(noisy) / expected)).max() < 0.25


def test_every_band_is_filtered_and_the_ratio_is_speckle(tmp_path):
    source = write(tmp_path / "in.tif", speckled(np.stack([FIELDS, FIELDS / 5]), 4), names=["VV", "VH"])
    core.despeckle(source, tmp_path / "out.tif", ratio=tmp_path / "ratio.tif")
    assert [band["description"] for band in gdal.Info(str(tmp_path / "out.tif"), format="json")["bands"]] == [
        "VV",
        "VH",
    ]
    assert [enl(band) for band in read(tmp_path / "ratio.tif")] == pytest.approx([4, 4], rel=0.1)


def test_lee_and_frost_match_their_formulas():
    image = speckled(np.outer(np.arange(1, 12), np.ones(11)) ** 3, 2)
    window, valid = image[3:8, 3:8].astype(float), np.ones(image.shape, bool)
    variation = window.var() / window.mean() ** 2
    lee = window.mean() + (1 - 0.5 / variation) * (image[5, 5] - window.mean())
    weights = np.exp(-classic.FROST_DAMPING * 2 * variation * np.hypot(*np.mgrid[-2:3, -2:3]))
    assert classic.lee(image, valid, 2, 5)[5, 5] == pytest.approx(lee, rel=1e-4)
    assert classic.frost(image, valid, 2, 5)[5, 5] == pytest.approx(np.average(window, weights=weights), rel=1e-4)


def test_a_real_grd_scene(real_data, tmp_path):
    source = real_data / "sar/bigearthnet_s1/S1A_IW_GRDH_1SDV_20170613T165043_33UUP_87_48.tif"
    figures = core.despeckle(source, tmp_path / "out.tif")
    before, after = (10 ** (read(path)[0, 20:52, 76:108] / 10) for path in (source, tmp_path / "out.tif"))
    assert figures["correlation_used"] == pytest.approx(0.68, abs=0.06)
    assert enl(after) > 6 * enl(before)
    assert after.mean() == pytest.approx(before.mean(), rel=0.06)


def test_training_from_the_shipped_model_improves_it_on_other_ground(tmp_path):
    stripes = np.tile(np.repeat([60, 110], 2), (128, 32)).astype("u1")
    for number in range(2):
        write(tmp_path / "clean" / f"{number}.tif", np.roll(stripes, number, 1))
    figures = core.train_despeckler(tmp_path / "clean", tmp_path / "m", steps=40)
    assert figures["score"] > figures["score_before"] + 0.5


@given(st.integers(1, 3), st.integers(1, 6), st.integers(1, 6))
def test_the_coarse_blocks_are_torch_s_unshuffle_and_shuffle_with_the_channels_reordered(count, rows, columns):
    torch.manual_seed(0)
    coarser, planes = Coarser(3, 4, 1).eval(), 4 * torch.rand(count, 3, 2 * rows, 2 * columns)
    given = F.channel_shuffle(F.pixel_unshuffle(planes, 2), 3)
    found = coarser.up.rectified(coarser.blocks(coarser.down.rectified(given)), given)
    assert torch.allclose(coarser(planes), F.pixel_shuffle(F.channel_shuffle(found, 4), 2), atol=0.04)


@pytest.mark.parametrize("recipe", ["radar", "paper"])
def test_training_from_scratch_learns(tmp_path, samples, recipe):
    for number, band in enumerate(read(samples["before"])):
        write(tmp_path / "clean" / f"{number}.TIF", band[:128, :128])
    model, report = tmp_path / "m.safetensors", tmp_path / "r.html"
    figures = core.train_despeckler(tmp_path / "clean", model, start="scratch", recipe=recipe, steps=30, report=report)
    assert figures["score"] > figures["score_before"] + 1
    assert "image/svg" in report.read_text()
    assert bool(load_model(Despeckler, model).config["coarse"]) == (recipe != "paper")
    core.despeckle(write(tmp_path / "in.tif", speckled(np.ones((64, 64)), 1)), tmp_path / "out.tif", model=model)
    assert enl(read(tmp_path / "out.tif")) > 1.3
