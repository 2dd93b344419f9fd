"""Run the four methods through qgis_process on sample scenes, and draw the results side by side."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from osgeo import gdal
from PIL import Image, ImageDraw, ImageFont

SIDE, BAR = 360, 30


def run(tool: str, **values: object) -> None:
    print(f"qgis_process run clearscene:{tool}", flush=True)
    command = ["qgis_process", "run", f"clearscene:{tool}", "--", *(f"{key}={value}" for key, value in values.items())]
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise SystemExit(done.stdout + done.stderr)


def read(path: Path) -> np.ndarray:
    return gdal.Open(str(path)).ReadAsArray()


def true_colour(path: Path) -> np.ndarray:
    return ((read(path)[[2, 1, 0]].transpose(1, 2, 0) - np.array([150, 350, 550])) / 2600).clip(0, 1) ** 0.7 * 255


def overlaid(image: np.ndarray, path: Path) -> np.ndarray:
    """With the result's own colour table."""
    dataset = gdal.Open(str(path))
    table = dataset.GetRasterBand(1).GetColorTable()
    colours, codes = np.array([table.GetColorEntry(code)[:3] for code in range(256)]), read(path)
    return np.where((codes > 0)[..., None], 0.3 * image + 0.7 * colours[codes], image)


def main(folder: Path) -> None:
    gdal.UseExceptions()
    radar, cloudy = folder / "synthetic_radar_before.tif", folder / "clouds/synthetic_cloudy_before.tif"
    before, after, photo = (
        folder / name for name in ("synthetic_before.tif", "synthetic_after.tif", "flight/synthetic_photo_1.jpg")
    )
    run("sampledata", OUTPUT=folder)
    run("despeckle", INPUT=radar, OUTPUT=folder / "despeckled.tif")
    run("detectclouds", INPUT=cloudy, OUTPUT=folder / "mask.tif")
    run("detectchange", BEFORE=before, AFTER=after, OUTPUT=folder / "change.tif")
    run("enhancephoto", INPUT=photo, OUTPUT=folder / "enhanced.jpg")
    panels = {
        "Radar image": (read(radar) + 25) * 10,
        "Despeckled": (read(folder / "despeckled.tif") + 25) * 10,
        "Cloudy image": true_colour(cloudy),
        "Clouds and shadows": overlaid(true_colour(cloudy), folder / "mask.tif"),
        "Earlier date": true_colour(before),
        "Later date, with change": overlaid(true_colour(after), folder / "change.tif"),
        "Oblique photo": np.asarray(Image.open(photo))[:, 128:-128],
        "Enhanced": np.asarray(Image.open(folder / "enhanced.jpg"))[:, 128:-128],
    }
    sheet = Image.new("RGB", (4 * (SIDE + 6), 2 * (SIDE + BAR)), "white")
    for index, (caption, pixels) in enumerate(panels.items()):
        left, top = index // 2 * (SIDE + 6) + 3, index % 2 * (SIDE + BAR)
        caption += "" if index % 2 else " (synthetic)"
        ImageDraw.Draw(sheet).text((left, top + 6), caption, "black", ImageFont.load_default(17))
        sheet.paste(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).resize((SIDE, SIDE)), (left, top + BAR))
    sheet.save(folder / "demo.jpg", quality=88)
    print(folder / "demo.jpg")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
