"""The job that writes the sample scenes."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from .. import defaults
from ..clouds.weather import add_clouds, cumulus
from ..feedback import SILENT, Feedback
from ..language import tr
from ..raster.grid import Grid, ring, spatial_reference
from ..raster.polygons import polygon, save_polygons
from ..raster.styles import save_stretch
from ..raster.writer import NO_CLASS, RasterWriter
from ..staging import Outputs, PathLike
from .land import COVERS, Land

SIDE, PHOTO_SIZE, FRAMES = 512, (768, 1024), 4
NOTICE = "Synthetic sample made by ClearScene. It shows no real place."
BAND_NAMES = ["blue", "green", "red", "nir"]


def sample_data(output: PathLike, *, seed: int = defaults.SEED.default, feedback: Feedback = SILENT) -> dict[str, Any]:
    """Write small scenes of a made-up landscape at two dates into a folder. Returns their paths."""
    defaults.SEED.check("SEED", seed)
    grid = Grid(SIDE, SIDE, (500_000, 10, 0, 2_000_000, 0, -10), spatial_reference("EPSG:32650").ExportToWkt())
    rng, lands = np.random.default_rng(seed), [Land.generate(SIDE, seed, later) for later in (False, True)]
    written: dict[str, str] = {}
    with Outputs([], feedback) as outputs:

        def stage(name: str, suffix: str, folder: str = "") -> Path:
            feedback.progress(len(written) / 20)
            written[name] = str(Path(output, folder, f"synthetic_{name}{suffix}"))
            return outputs.stage(written[name])

        def save(
            name: str, planes: np.ndarray, names: list[str], nodata: float | None = None, folder: str = ""
        ) -> Path:
            with RasterWriter(path := stage(name, ".tif", folder), grid, planes.dtype, names, nodata, SILENT) as writer:
                writer.dataset.SetMetadataItem("TIFFTAG_IMAGEDESCRIPTION", NOTICE)
                writer.write(grid.whole, planes)
            return path

        def save_optical(name: str, reflectance: torch.Tensor, folder: str = "") -> None:
            counts = (reflectance[[2, 1, 0, 3]] * 10_000).clamp(1, 20_000).numpy().astype(np.uint16)
            save_stretch(save(name, counts, BAND_NAMES, 0, folder), [3, 2, 1], [(100, 2600), (300, 2600), (550, 2700)])

        for date, land, gain in zip(("before", "after"), lands, (1, 1.12), strict=True):
            save_stretch(save(f"radar_{date}", land.backscatter(rng).astype(np.float32), ["VV"]), [1], [(-25, 0)])
            save_optical(date, reflectance := land.reflectance(rng) * gain)
            cloudy, mask = _partly_cloudy(rng, reflectance)
            save_optical(f"cloudy_{date}", cloudy, "clouds")
            save(f"cloudy_{date}_mask", mask, [tr("Cloud mask")], NO_CLASS, "cloud_masks")
        save("change_reference", (lands[0].cover != lands[1].cover).astype(np.uint8), [tr("Change")], NO_CLASS)
        save_polygons(stage("samples", ".gpkg"), grid.crs, {"class": str}, _samples(lands, grid, rng))
        detailed = Land.generate(768, seed + 1)
        for frame in range(FRAMES):
            photo = Image.fromarray(detailed.photo(PHOTO_SIZE, frame / (FRAMES - 1)))
            photo.save(stage(f"photo_{frame + 1}", ".jpg", "flight"), quality=92, comment=NOTICE)
    return written


def _partly_cloudy(rng: np.random.Generator, reflectance: torch.Tensor) -> tuple[torch.Tensor, np.ndarray]:
    while True:
        cloudy, labels = add_clouds(rng, reflectance, torch.zeros(SIDE, SIDE, dtype=torch.uint8), cumulus(rng, SIDE))
        if (labels == 1).float().mean() < 0.2 and (labels == 2).float().mean() > 0.04:
            return cloudy, labels.numpy()


def _samples(lands: list[Land], grid: Grid, rng: np.random.Generator) -> list[Any]:
    """Small squares inside each land cover, where it does not change."""
    features = []
    for code, name in enumerate(COVERS):
        inside = np.argwhere(ndimage.binary_erosion((lands[0].cover == code) & (lands[1].cover == code), iterations=7))
        for row, column in rng.permutation(inside)[:6]:
            features.append((polygon(grid.to_map(ring(column - 3, row - 3, column + 3, row + 3)[::8])), [name]))
    return features
