import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from clearscene import core
from clearscene.core.errors import UserError
from helpers import boxes, enl, read, speckled, write


def test_noise_is_seeded_and_as_asked(tmp_path):
    source = write(tmp_path / "in.tif", np.full((600, 600), 100, "u1"))

    def noisy(**options):
        core.add_noise(source, tmp_path / "out.tif", **options)
        return read(tmp_path / "out.tif")

    assert enl(noisy(looks=3) ** 2) == pytest.approx(3, rel=0.03)
    assert noisy(noise="gaussian", variance=0.01).std() == pytest.approx(25.5, rel=0.01)
    assert [np.mean(noisy(noise="impulse") == level) for level in (0, 255)] == pytest.approx([0.025] * 2, abs=0.002)
    assert (noisy(noise="mixed", seed=1) == noisy(noise="mixed", seed=1)).all()
    assert (noisy(seed=1) != noisy(seed=2)).mean() > 0.99


def test_psnr_and_ssim_match_scikit_image(tmp_path):
    rng = np.random.default_rng(0)
    clean = rng.integers(1, 200, (2, 30, 700)).astype("u1")
    noisy = clean + rng.integers(0, 50, clean.shape).astype("u1")
    figures = core.image_quality(write(tmp_path / "a.tif", noisy), reference=write(tmp_path / "b.tif", clean))
    assert figures["psnr"] == pytest.approx(peak_signal_noise_ratio(clean, noisy))
    assert figures["ssim"] == pytest.approx(structural_similarity(clean, noisy, channel_axis=0))


def test_enl_and_the_ratio(tmp_path):
    clean = np.ones((256, 256))
    clean[:, 100:] += np.random.default_rng(1).random((256, 156)) * 30
    noisy = write(tmp_path / "noisy.tif", 10 * np.log10(speckled(clean / 100, 4)))
    area = boxes(tmp_path / "a.json", (10, 20, 60, 90, ""))
    assert core.image_quality(noisy, areas=area)["enl"] == pytest.approx(
        enl(10 ** (read(noisy)[20:90, 10:60] / 10)), rel=1e-4
    )
    assert core.image_quality(noisy)["enl"] == pytest.approx(4, rel=0.12)
    figures = core.image_quality(write(tmp_path / "clean.tif", 10 * np.log10(clean / 100)), original=noisy)
    assert (figures["ratio_mean"], figures["ratio_enl"]) == pytest.approx((1, 4), rel=0.03)


def test_accuracy_of_a_shifted_edge(tmp_path):
    found = np.zeros((10, 100), "u1")
    found[:, :43] = 1
    truth = np.zeros_like(found)
    truth[:, :40], truth[:, 90:] = 1, 255
    found = write(tmp_path / "found.tif", found, 255)
    drawn = boxes(tmp_path / "t.json", (0, 0, 40, 10, "Cloud"), (40, 0, 90, 10, "clear"))
    chance = (43 * 40 + 47 * 50) / 90**2
    expected = {
        "accuracy": 87 / 90,
        "precision": 40 / 43,
        "recall": 1,
        "iou": 40 / 43,
        "commission": 3 / 43,
        "omission": 0,
    }
    expected |= {"kappa": (87 / 90 - chance) / (1 - chance), "outline_distance": 3}
    for reference in ({"reference": write(tmp_path / "t.tif", truth)}, {"polygons": drawn, "class_field": "class"}):
        figures = core.mask_accuracy(found, output=tmp_path / "e.tif", report=tmp_path / "r.html", **reference)
        assert figures == pytest.approx(expected)
        assert read(tmp_path / "e.tif")[0, [0, 41, 60, 95]].tolist() == [3, 1, 0, 255]
    assert core.mask_accuracy(found, polygons=boxes(drawn, (0, 0, 40, 10, "")))["accuracy"] == 0.97
    with pytest.raises(UserError, match="either"):
        core.mask_accuracy(found)
