import numpy as np
from bench import DATA, ROOT, mirrored, seconds, table, tool_seconds
from matplotlib.figure import Figure
from osgeo import gdal
from scipy import linalg, ndimage, stats
from skfuzzy import cmeans
from skimage.filters import threshold_otsu
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import cohen_kappa_score
from sklearn.svm import SVC

from clearscene import core
from clearscene.core.defaults import VARIANTS
from helpers import UTM, read, write

NOISES = {
    "Clean": (0, 0),
    "5 % salt and pepper": (0.05, 0),
    "Gaussian 0.01": (0, 0.01),
    "0.5 % and 0.001": (0.005, 0.001),
}


def noisy(dates, impulses, variance):
    rng, result = np.random.default_rng(1), []
    for image in dates:
        low, high = np.quantile(image, (0.001, 0.999), (1, 2))[..., None, None]
        image = ((image - low) / (high - low) + variance**0.5 * rng.standard_normal(image.shape)).clip(0, 1)
        hit = rng.random(image.shape) < impulses
        image[hit] = rng.integers(0, 2, hit.sum())
        result.append(image.astype("f4") + 1)  # clear of 0, which a border would have
    return result


def semi_synthetic():
    """North Carolina in 2000, with patches of one land cover pasted over another and the radiometry shifted."""
    folder, rng = DATA / "change/landcover_nc2000", np.random.default_rng(0)
    image, cover = read(folder / "image.tif").astype(float), read(folder / "landcover.tif")
    rows, columns = ndimage.find_objects(ndimage.binary_erosion(image.all(0), iterations=3).astype(int))[0]
    inner = np.s_[rows.start + 10 : rows.stop - 10, columns.start + 10 : columns.stop - 10]
    image, cover = image[(slice(None), *inner)], cover[inner]
    disc = np.hypot(*np.mgrid[-7:8, -7:8]) <= 7
    pure = {code: np.argwhere(ndimage.binary_erosion(cover == code, disc)) for code in np.unique(cover).tolist()}
    pure = {code: places for code, places in pure.items() if len(places) > 5}
    after, later = image.copy(), cover.copy()
    for _ in range(120):
        source, target = (
            np.argwhere(disc) - 7 + rng.choice(pure[code]) for code in rng.choice(list(pure), 2, replace=False)
        )
        after[:, *target.T], later[*target.T] = image[:, *source.T], cover[*source.T]
    after = after * rng.uniform(0.8, 1.25, (6, 1, 1)) + rng.uniform(-10, 10, (6, 1, 1)) + rng.normal(0, 2, after.shape)
    return [image, after], (later != cover).astype("u1"), np.where(later == cover, cover, 0)


def draw_samples(cover, count):
    """Rows, columns and classes, as many of each class."""
    rng, codes = np.random.default_rng(0), [code for code in np.unique(cover) if code and (cover == code).sum() > 500]
    places = np.concatenate([rng.choice(np.argwhere(cover == code), count // len(codes)) for code in codes])
    return *places.T, cover[*places.T]


def cut(magnitude):
    return magnitude > threshold_otsu(magnitude)


def standard(image):
    return (image - image.mean((1, 2), keepdims=True)) / image.std((1, 2), keepdims=True)


def ir_mad(dates):
    x, y = (image.reshape(len(image), -1).astype(float) for image in dates)
    n, weights = len(x), np.ones(x.shape[1])
    for _ in range(15):
        c = np.cov(np.vstack([x, y]), aweights=weights)
        regression = linalg.solve(c[n:, n:], c[n:, :n])
        squares, a = linalg.eigh(c[:n, n:] @ regression, c[:n, :n])
        variates = a.T @ x - (regression @ a / np.sqrt(squares)).T @ y
        variates -= np.average(variates, 1, weights)[:, None]
        distances = (variates**2 / (2 - 2 * np.sqrt(squares))[:, None]).sum(0)
        weights = stats.chi2.sf(distances, n)
    return cut(np.sqrt(distances).reshape(dates[0].shape[1:]))


def svm_cvaps(dates, samples):
    rows, columns, classes = samples
    posteriors = []
    for image in map(standard, dates):
        svm = CalibratedClassifierCV(SVC(), cv=3, ensemble=False).fit(image[:, rows, columns].T, classes)
        posteriors.append(svm.predict_proba(image.reshape(len(image), -1).T))
    return cut(np.linalg.norm(posteriors[0] - posteriors[1], axis=1).reshape(dates[0].shape[1:]))


def tables(scratch):
    def ours(dates, samples=None, **options):
        if samples:
            points = [
                ("POINT({} {})".format(*gdal.ApplyGeoTransform(UTM, column + 0.5, row + 0.5)), {"class": code})
                for row, column, code in zip(*(part.tolist() for part in samples), strict=True)
            ]
            options |= {"samples": {"name": "", "crs": "", "features": points, "files": []}, "class_field": "class"}
        paths = [write(scratch / f"{n}.tif", image) for n, image in enumerate(dates)]
        core.detect_change(*paths, scratch / "out.tif", **options)
        return read(scratch / "out.tif")

    def kappa(found, truth):
        return cohen_kappa_score(found[truth != 255] == 1, truth[truth != 255] == 1)

    def rows(methods, dates, truth):
        return [
            [name, *(kappa(method(noisy(dates, *n)), truth) for n in NOISES.values())]
            for name, method in methods.items()
        ]

    blind = {
        "CVA": lambda dates: cut(np.linalg.norm(standard(dates[0]) - standard(dates[1]), axis=0)),
        "IR-MAD": ir_mad,
        "ClearScene, no samples": ours,
    }
    taizhou = [read(DATA / f"change/taizhou/{name}.tif") for name in ("before", "after", "reference")]
    yield table(["Kappa on Taizhou", *NOISES], rows(blind, taizhou[:2], taizhou[2]))

    dates, truth, cover = semi_synthetic()
    samples = draw_samples(cover, 1000)
    taught = {f"Paper's {v.upper()}": lambda d, v=v: ours(d, samples, chain="paper", variant=v) for v in VARIANTS}
    taught |= {
        "SVM-CVAPS": lambda d: svm_cvaps(d, samples),
        **blind,
        "ClearScene, with samples": lambda d: ours(d, samples),
    }
    yield table(["Kappa on the semi-synthetic pair", *NOISES], rows(taught, dates, truth))

    figure, mixed = Figure((11, 3.2), tight_layout=True), noisy(dates, 0.005, 0.001)
    sweeps = {
        "Gaussian variance": ((0, 0.005, 0.01, 0.02, 0.04), lambda v, o: ours(noisy(dates, 0, v), samples, **o)),
        "Fuzziness q": ((1.3, 1.5, 2, 2.5, 3.5, 5), lambda q, o: ours(mixed, samples, fuzziness=q, **o)),
        "Samples": ((25, 100, 300, 1000, 3000), lambda n, o: ours(mixed, draw_samples(cover, n), **o)),
    }
    for axes, (label, (values, run)) in zip(figure.subplots(1, 3, sharey=True), sweeps.items(), strict=True):
        for name, options in {
            "ClearScene": {},
            **{f"Paper's {v.upper()}": {"chain": "paper", "variant": v} for v in ("kfcm_s1", "flicm")},
        }.items():
            axes.plot(values, [kappa(run(value, options), truth) for value in values], marker=".", label=name)
        axes.set(xlabel=label, ylabel="Kappa", ylim=(0, 1), xscale="log" if label == "Samples" else "linear")
    axes.legend()
    figure.savefig(ROOT / "docs/images/change_sensitivity.png", dpi=80)
    yield "![Kappa on the semi-synthetic pair against noise, q and sample count](images/change_sensitivity.png)"

    large = [mirrored(image, 600, 600) for image in taizhou[:2]]
    files = {
        "BEFORE": write(scratch / "a.tif", large[0]),
        "AFTER": write(scratch / "b.tif", large[1]),
        "OUTPUT": scratch / "out.tif",
    }
    peer = 10 * seconds(lambda: cmeans(large[0].reshape(6, -1).astype(float), 10, 3.5, 0, 10, seed=0), 2)
    times = {v.upper(): tool_seconds("detectchange", VARIANT=n, **files) for n, v in enumerate(VARIANTS)}
    times["scikit-fuzzy, 100 iterations on one date"] = peer
    yield table(
        ["Time, 600×600×6", "Seconds", "Faster than scikit-fuzzy"],
        [[n, t, f"{peer / t:.0f}×"] for n, t in times.items()],
    )
