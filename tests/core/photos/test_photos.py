import importlib
import os
import shutil

import numpy as np
import pytest
import torch
from osgeo import gdal
from PIL import ExifTags, Image, ImageCms
from safetensors.torch import save_file
from scipy import ndimage
from skimage.registration import phase_cross_correlation

from clearscene import core
from clearscene.core.errors import UserError
from clearscene.core.photos import losses
from clearscene.core.photos.lesson import EnhancerLesson, random_crops
from clearscene.core.photos.network import Generator
from helpers import psnr, read, write

XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><RtkFlag>50</RtkFlag></x:xmpmeta>'
NOTE, PROFILE = b"maker\0note" * 9, ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture
def photo(samples):
    return read(samples["photo_1"])[:, 200:584, 300:812]


@pytest.fixture
def enhance(tmp_path):
    def run(pixels, file=None, **options):
        core.enhance_photo(
            write(tmp_path / "in.tif", pixels, **{"options": (), **(file or {})}), tmp_path / "out.tif", **options
        )
        return read(tmp_path / "out.tif")

    return run


def camera_file(path, photo):
    exif = Image.Exif()
    exif[ExifTags.Base.Make], exif[ExifTags.Base.Orientation] = "Camera", 8
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.MakerNote: NOTE}
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    if path.suffix == ".tif":
        exif[700] = XMP
    Image.fromarray(photo.transpose(1, 2, 0)).save(path, exif=exif.tobytes(), xmp=XMP, icc_profile=PROFILE)
    return path


def test_haze_goes_and_no_edge_moves(enhance, photo):
    found, thicker = enhance(photo), (photo * 0.6 + 80).astype("u1")
    assert found.std((1, 2)).mean() > 1.25 * photo.std((1, 2)).mean()
    assert psnr(enhance(thicker), found) > psnr(thicker, photo) + 3
    assert abs(phase_cross_correlation(photo[1], found[1], upsample_factor=50)[0]).max() < 0.03
    assert found.max() < 255


def test_a_shadow_is_lifted_without_a_halo(enhance):
    ground = 140 + 50 * ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((300, 400)), 1.5)
    scene = ground * np.array([1.05, 1, 0.92])[:, None, None]
    scene[:, 100:170, 120:220] *= np.array([0.38, 0.43, 0.55])[:, None, None]
    without, lifted = (enhance(scene.astype("u1"), haze=0, colour=0, shadows=s).mean(0) for s in (0, 1))
    gain = (lifted / without)[110:160].mean(0)
    assert gain[130:210].min() > 1.25
    assert gain[:116].max() < 1.05


@pytest.mark.parametrize("colour", [(80, 105, 150), (40, 80, 95)])
def test_a_frame_of_calm_water_changes_little(enhance, colour):
    water = (np.array(colour)[:, None, None] + np.random.default_rng(0).normal(0, 0.7, (300, 400))).astype("u1")
    assert abs(enhance(water).mean((1, 2)) - colour).max() < 12


def test_strengths_of_zero_change_nothing(enhance, photo):
    assert (enhance(photo, haze=0, shadows=0, colour=0) == photo).all()


def test_sixteen_and_twelve_bits_match_eight(enhance, photo):
    for gain in (257, 16):
        found = enhance(photo.astype("u2") * gain)
        assert psnr(found / gain, enhance(photo)) > 40
        assert len(np.unique(found)) > 1000


def test_further_bands_and_nodata_pass_through(enhance, photo):
    bands = np.concatenate([photo, photo[:1] // 2])
    bands[:, :50] = 0
    found = enhance(bands, {"nodata": 0, "options": ["PHOTOMETRIC=RGB"]})
    assert (found[3] == bands[3]).all()
    assert ((found == 0) == (bands == 0)).all()
    assert psnr(found[:3, 50:], enhance(photo)[:, 50:]) > 28


def test_the_tile_size_does_not_show(enhance, samples, monkeypatch):
    expected = enhance(read(samples["photo_1"]))
    monkeypatch.setattr(importlib.import_module("clearscene.core.photos.enhance"), "TILE", 208)
    assert abs(enhance(read(samples["photo_1"])).astype(int) - expected).max() <= 1


@pytest.mark.parametrize(
    ("source", "target"), [(".jpg", ".JPG"), (".tif", ".tif"), (".jpg", ".tif"), (".tif", ".jpg"), (".jpg", ".png")]
)
def test_metadata_survives(photo, tmp_path, source, target):
    original = camera_file(tmp_path / f"in{source}", photo)
    content = original.read_bytes()
    core.enhance_photo(original, tmp_path / f"out{target}")
    with Image.open(tmp_path / f"out{target}") as image:
        exif = image.getexif()
        assert (exif[ExifTags.Base.Orientation], image.info["xmp"], image.info["icc_profile"]) == (8, XMP, PROFILE)
        assert exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.MakerNote] == NOTE
        assert exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] == "N"
    assert original.read_bytes() == content
    assert read(tmp_path / f"out{target}").shape == photo.shape
    assert read(tmp_path / f"out{target}").std() > 1.2 * photo.std()
    if source == target == ".tif":
        assert (tmp_path / "out.tif").read_bytes().index(NOTE) == content.index(NOTE)


@pytest.mark.parametrize("extra", ["preview", "pyramids", "world file"])
def test_a_tiff_photo_keeps_its_exif_beside_overviews_or_georeferencing(photo, tmp_path, extra):
    source, target = camera_file(tmp_path / "in.tif", photo), tmp_path / "out.tif"
    if extra == "world file":
        source.with_suffix(".tfw").write_text("2\n0\n0\n-2\n101\n499\n")
    else:
        gdal.Open(str(source), gdal.GA_Update if extra == "preview" else gdal.GA_ReadOnly).BuildOverviews(
            "AVERAGE", [4]
        )
    core.enhance_photo(source, target)
    with Image.open(target) as image:
        assert image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.MakerNote] == NOTE
    result = gdal.Open(str(target))
    assert result.GetGeoTransform() == gdal.Open(str(source)).GetGeoTransform()
    assert psnr(read(target), photo) < 30
    assert result.ReadAsArray(buf_xsize=128, buf_ysize=96).mean() == pytest.approx(read(target).mean(), abs=1)


def test_a_sixteen_bit_png_keeps_its_metadata(photo, tmp_path):
    deep, source = write(tmp_path / "deep.tif", photo.astype("u2") * 257, transform=None), tmp_path / "in.png"
    gdal.Translate(str(source), str(deep)).FlushCache()
    shallow, content = camera_file(tmp_path / "shallow.png", photo).read_bytes(), source.read_bytes()
    source.write_bytes(content[:33] + shallow[33 : shallow.index(b"IDAT") - 4] + content[33:])
    core.enhance_photo(source, tmp_path / "out.png")
    with Image.open(tmp_path / "out.png") as image:
        assert image.getexif().get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] == "N"
        assert image.info["icc_profile"] == PROFILE
    assert len(np.unique(read(tmp_path / "out.png"))) > 1000


def test_a_real_tiff_photo_keeps_its_rtk_data(real_data, tmp_path):
    source = next((real_data / "photo/tuniu/test").glob("*.tif"))
    for name in ("out.tif", "out.jpg"):
        core.enhance_photo(source, tmp_path / name)
        before, after = gdal.Open(str(source)), gdal.Open(str(tmp_path / name))
        assert after.GetMetadataItem("EXIF_GPSLatitude") == before.GetMetadataItem("EXIF_GPSLatitude")
        assert "RtkFlag" in after.GetMetadata("xml:XMP")[0]


@pytest.fixture
def flight(tmp_path, samples):
    for camera in ("nadir", "前"):
        shutil.copytree(samples["photo_1"].parent, tmp_path / "in" / camera)
    (tmp_path / "in/nadir/Timestamp.MRK").write_text("positions")
    Image.new("L", (8, 8)).save(tmp_path / "in/nadir/synthetic_photo_1_mask.png")
    (tmp_path / "in/nadir/bad.JPG").write_bytes(samples["photo_1"].read_bytes()[:9000])
    return tmp_path / "in"


def test_a_flight_keeps_its_tree_lists_bad_files_and_resumes(flight, tmp_path):
    out = tmp_path / "out"
    assert core.enhance_flight(flight, out, report=tmp_path / "r.html") == {"enhanced": 8, "resumed": 0, "failed": 1}
    assert (out / "nadir/Timestamp.MRK").read_text() == "positions"
    assert not read(out / "nadir/synthetic_photo_1_mask.png").any()
    assert "bad.JPG" in (tmp_path / "r.html").read_text()
    lost = out / "前/synthetic_photo_2.jpg"
    content = lost.read_bytes()
    lost.unlink()
    assert core.enhance_flight(flight, out)["resumed"] == 7
    assert lost.read_bytes() == content
    os.utime(flight / "前/synthetic_photo_2.jpg", (0, 1e9))
    assert core.enhance_flight(flight, out)["resumed"] == 7
    assert core.enhance_flight(flight, out, haze=0.5)["resumed"] == 0


def test_overlapping_frames_get_one_colour(samples, tmp_path):
    ground, folder = (read(samples["before"])[[2, 1, 0]] / 3000) ** 0.7 * 255, tmp_path / "in"
    for number, gains in enumerate([(1, 1, 1), (0.8, 0.84, 0.9), (1.08, 1.05, 1)]):
        frame = ground[:, :384, 80 * number : 80 * number + 320] * np.array(gains)[:, None, None]
        write(folder / f"{number}.tif", frame.clip(1, 255).astype("u1"), options=())
    core.enhance_flight(folder, tmp_path / "out")
    before, after = (
        abs((read(root / "0.tif")[..., 80:] * 1.0 - read(root / "1.tif")[..., :240]).mean((1, 2))).max()
        for root in (folder, tmp_path / "out")
    )
    assert after < 0.25 * before


def test_a_flight_never_replaces_originals(flight, tmp_path):
    shutil.copytree(flight, tmp_path / "other")
    for target, message in (
        (flight, "holds the input"),
        (tmp_path, "holds the input"),
        (tmp_path / "other", "already exists"),
    ):
        with pytest.raises(UserError, match=message):
            core.enhance_flight(flight, target)
    for _ in range(2):
        assert core.enhance_flight(flight, flight / "enhanced")["enhanced"] == 8


def test_each_loss_measures_its_own_thing():
    flat, checks = torch.full((1, 3, 48, 48), 0.5), (torch.arange(48)[:, None] + torch.arange(48)) % 2 * 0.2 - 0.1
    assert losses.colour_loss(flat + 0.1, flat) == pytest.approx(0.1, abs=1e-3)
    assert losses.colour_loss(flat + checks, flat) < 0.01
    assert losses.total_variation(flat + checks) == pytest.approx(2 * 0.2**2)
    assert losses.texture_loss(torch.tensor([np.log(3)])) == pytest.approx(-np.log(0.75))
    assert losses.content_loss(flat * 1.5, flat, torch.nn.Identity()) == pytest.approx(0.25, abs=1e-4)


@pytest.mark.parametrize("name", ["colour", "texture", "content", "variation"])
def test_each_loss_reaches_the_generator_by_its_weight(name):
    def gradient(weight):
        torch.manual_seed(0)
        pairs, weights = (
            [tuple(torch.rand(2, 3, 64, 64))],
            dict.fromkeys(("colour", "texture", "content", "variation"), 0),
        )
        lesson = EnhancerLesson(
            Generator(), random_crops(pairs), pairs, torch.nn.Identity(), weights | {name: weight}, count=1
        )
        lesson.losses(lesson.batch(np.random.default_rng(0)))["loss"].backward()
        return lesson.generator.depth.bias.grad.item()

    assert gradient(0) == 0 != gradient(1)
    assert gradient(2) == pytest.approx(2 * gradient(1), rel=0.02)


@pytest.mark.parametrize(("start", "gain"), [("scratch", 3), ("shipped", 1)])
def test_training_learns_a_firms_look(samples, tmp_path, start, gain):
    save_file(losses.VggFeatures("vgg19").state_dict(), tmp_path / "vgg")
    for number in range(1, 5):
        warm = read(samples[f"photo_{number}"]) * np.array([1.1, 0.9, 0.7])[:, None, None]
        write(tmp_path / "warm" / f"SYNTHETIC_photo_{number}.tif", warm.clip(0, 255).astype("u1"))
    options = {"content_file": tmp_path / "vgg", "steps": 20, "start": start, "report": tmp_path / "r.html"}
    figures = core.train_enhancer(samples["photo_1"].parent, tmp_path / "warm", tmp_path / "m", **options)
    assert figures["score"] > figures["score_before"] + gain
    assert "fool the discriminator" in (tmp_path / "r.html").read_text()
    core.enhance_photo(samples["photo_1"], tmp_path / "out.jpg", model=tmp_path / "m")
    red, _, blue = read(tmp_path / "out.jpg").mean((1, 2))
    assert red > blue
