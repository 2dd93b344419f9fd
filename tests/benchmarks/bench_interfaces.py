"""Every tool through Python, Processing and a cold qgis_process, on small and large inputs."""

import functools
import os
import shutil
import subprocess
import time

import torch
from bench import mirrored, processing_run, seconds, table
from osgeo import gdal
from PIL import Image, ImageFile

from clearscene import core
from helpers import read, run_batch, write

FILE_CALLS = {
    gdal: ("OpenEx", "Polygonize"),
    gdal.Dataset: ("ReadAsArray", "FlushCache", "BuildOverviews"),
    gdal.Band: ("WriteArray",),
    Image.Image: ("save",),
    ImageFile.ImageFile: ("load",),
}


def share_in_files(job):
    """The share of one core's time spent reading, decoding, encoding and writing."""
    spent, cores, threads = [], os.sched_getaffinity(0), torch.get_num_threads()
    originals = {(owner, name): getattr(owner, name) for owner, names in FILE_CALLS.items() for name in names}

    def timed(call):
        def wrapper(*args, **keywords):
            start = time.thread_time()
            result = call(*args, **keywords)
            spent.append(time.thread_time() - start)
            return result

        return wrapper

    for (owner, name), call in originals.items():
        setattr(owner, name, timed(call))
    os.sched_setaffinity(0, {min(cores)})  # GDAL then compresses on the calling thread
    torch.set_num_threads(1)
    start = time.process_time()
    job()
    total = time.process_time() - start
    os.sched_setaffinity(0, cores)
    torch.set_num_threads(threads)
    for (owner, name), call in originals.items():
        setattr(owner, name, call)
    return sum(spent) / total


def cases(samples, folder, side):
    """Rows of a label, a job and its values."""

    def sized(name, where=""):
        return write(folder / where / f"{name}.tif", mirrored(read(samples[name]), side, side))

    radar, before, after = sized("radar_before"), sized("before"), sized("after")
    cloudy, mask = sized("cloudy_before", "scenes"), sized("cloudy_before_mask", "masks")
    other = sized("cloudy_after_mask", "masks")
    sized("cloudy_after", "scenes")
    (flight := folder / "flight").mkdir()
    for number in range(1, 5):
        Image.open(samples[f"photo_{number}"]).resize((side, side)).save(flight / f"{number}.jpg", quality=92)
    out, model = {"output": folder / "out.tif"}, {"output": folder / "m.safetensors", "steps": 5}
    yield "despeckle", "despeckle", {"input": radar, **out}
    yield "detectclouds", "detect_clouds", {"input": cloudy, **out}
    yield "detectclouds with polygons", "detect_clouds", {"input": cloudy, "polygons": folder / "p.gpkg", **out}
    yield "refinemask", "refine_mask", {"input": cloudy, "mask": mask, **out}
    yield "screenclouds, 2 scenes", "screen_clouds", {"input": cloudy.parent, "output": folder / "p.gpkg"}
    yield "detectchange", "detect_change", {"before": before, "after": after, **out}
    yield "fuzzyclassify", "fuzzy_classify", {"input": before, **out}
    yield "enhancephoto", "enhance_photo", {"input": flight / "1.jpg", "output": folder / "out.jpg"}
    yield "enhanceflight, 4 photos", "enhance_flight", {"input": flight, "output": folder / "enhanced"}
    yield "addnoise", "add_noise", {"input": radar, **out}
    yield "imagequality", "image_quality", {"input": after, "reference": before}
    yield "maskaccuracy", "mask_accuracy", {"input": mask, "reference": other, **out}
    yield "traindespeckler, 5 steps", "train_despeckler", {"input": flight, **model}
    yield "traincloudmodel, 5 steps", "train_cloud_model", {"input": cloudy.parent, "masks": mask.parent, **model}
    yield (
        "trainenhancer, 5 steps",
        "train_enhancer",
        {"originals": flight, "retouched": flight, "content_network": "vgg16", **model},
    )


def measure(job, values, cold):
    tool = job.replace("_", "")
    upper = {key.upper(): 1 if value == "vgg16" else value for key, value in values.items()}
    command = ["qgis_process", "run", f"clearscene:{tool}", "--", *(f"{key}={value}" for key, value in upper.items())]

    def afresh(run):
        def wrapper():
            if job == "enhance_flight":  # or it would only resume
                shutil.rmtree(values["output"], ignore_errors=True)
            run()

        return wrapper

    direct, repeats = (
        afresh(functools.partial(getattr(core, job), **values)),
        2 if cold and "steps" not in values else 1,
    )
    times = [seconds(direct, repeats), seconds(afresh(lambda: processing_run(tool, **upper)), repeats)]
    times.append(seconds(afresh(lambda: subprocess.run(command, check=True, capture_output=True)), 1))
    return [f"{time:.2f}" for time in times] + ([] if cold else [f"{100 * share_in_files(direct):.0f} %"])


def tables(scratch):
    samples, rows = core.sample_data(scratch), {}
    for side in (512, 3500):
        for label, job, values in cases(samples, scratch / str(side), side):
            rows.setdefault(label, [label]).extend(measure(job, values, cold=side == 512))
    columns = [f"{size}: {way}" for size in ("512²", "3500²") for way in ("Python", "Processing", "cold")]
    yield table(["Seconds", *columns, "In files"], rows.values())

    tiny = write(scratch / "tiny.tif", read(samples["radar_before"])[:64, :64])
    batch = [{"INPUT": tiny, "OUTPUT": scratch / f"row{number}.tif"} for number in range(51)]
    row = (run_batch("despeckle", batch, scratch) - run_batch("despeckle", batch[:1], scratch)) / 50
    own = seconds(lambda: core.despeckle(tiny, scratch / "out.tif"), 20)
    yield f"In the batch dialog, a warm row takes {row:.3f} s, of which {own:.3f} s is its own work."
