from ...core import defaults
from ...core.language import tr
from .. import parameters as p
from ..tool import About, Tool
from . import common


def _samples() -> list[p.Parameter]:
    return [
        p.features(
            "SAMPLES", tr("Land-cover samples"), tr("Points or polygons of known land cover, in any CRS."), points=True
        ),
        p.field(
            "CLASS_FIELD", tr("Class field"), tr("The text or number that names each sample's land cover."), "SAMPLES"
        ),
    ]


def _clustering() -> list[p.Parameter]:
    variants = [variant.upper() for variant in defaults.VARIANTS]
    return [
        p.choice(
            "VARIANT",
            tr("Clustering"),
            tr(
                "S1 also weighs the neighbours' mean and S2 their median. K adds a kernel. FLICM weighs each neighbour."
            ),
            defaults.VARIANTS,
            variants,
        ),
        p.number("CLUSTERS", tr("Clusters"), tr("0 chooses for you."), defaults.CLUSTERS),
        p.number("FUZZINESS", tr("Fuzziness (q)"), tr("Above 1; 0 chooses for you."), defaults.FUZZINESS),
        p.number("ALPHA", tr("Weight of neighbours (α)"), tr("For the S1 and S2 variants."), defaults.ALPHA),
        p.number(
            "WINDOW",
            tr("Window size"),
            tr("The neighbourhood of the spatial variants, in pixels."),
            defaults.NEIGHBOURHOOD,
        ),
    ]


class DetectChange(Tool):
    job, group_id = "detect_change", "change"

    def about(self) -> About:
        return About(
            tr("Detect change"),
            tr("Maps what changed between two dates. With land-cover samples it also tells what changed into what."),
            tr("change, difference, land cover, transition, fuzzy, multitemporal"),
            {
                "changed_area": tr("Changed, hectares"),
                "changed_percent": tr("Changed, %"),
                "threshold_used": tr("Threshold"),
            },
        )

    def parameters(self) -> list[p.Parameter]:
        needs_samples = tr("Needs samples.")
        return [
            p.raster("BEFORE", tr("Earlier image"), tr("Results are on this image's grid.")),
            p.raster("AFTER", tr("Later image"), tr("It may differ in grid, CRS, data type and brightness.")),
            p.choice(
                "SENSOR",
                tr("Sensor"),
                tr("SAR compares the dates by their ratio."),
                defaults.SENSORS,
                (tr("Optical"), tr("SAR")),
            ),
            *_samples(),
            *p.advanced(
                p.field(
                    "AFTER_CLASS_FIELD",
                    tr("Class field for the later date"),
                    tr("If some samples changed class."),
                    "SAMPLES",
                ),
                p.features(
                    "AFTER_SAMPLES",
                    tr("Samples for the later date"),
                    tr("A second layer, with a class field of the same name."),
                    points=True,
                ),
                p.choice(
                    "CHAIN",
                    tr("Method"),
                    tr("The paper's chain needs samples, and neither normalises the dates nor removes noise."),
                    defaults.CHAINS,
                    (tr("Robust"), tr("As in the paper")),
                ),
                *_clustering(),
                p.choice(
                    "THRESHOLD",
                    tr("Threshold"),
                    tr("Automatic reports nothing if nothing changed. Otsu always finds some change."),
                    defaults.THRESHOLDS,
                    (tr("Automatic"), "Otsu", tr("The value below")),
                ),
                p.number(
                    "THRESHOLD_VALUE",
                    tr("Threshold value"),
                    tr("Read one off the magnitude layer or the report."),
                    defaults.THRESHOLD_VALUE,
                ),
                p.number(
                    "MIN_AREA",
                    tr("Smallest polygon, hectares"),
                    tr("Smaller change polygons are left out."),
                    defaults.MIN_AREA,
                ),
                common.units(),
                common.whole_scene(),
                common.extent(),
                common.device(),
            ),
            p.raster_output("OUTPUT", tr("Change map"), tr("0 unchanged, 1 changed, 255 nodata.")),
            p.raster_output("MAGNITUDE", tr("Change magnitude"), tr("How strongly each pixel changed."), optional=True),
            p.polygon_output("POLYGONS", tr("Change polygons"), tr("With their areas in hectares."), optional=True),
            p.raster_output("COVER_BEFORE", tr("Land cover before"), needs_samples, optional=True),
            p.raster_output("COVER_AFTER", tr("Land cover after"), needs_samples, optional=True),
            p.raster_output("FROM_TO", tr("From-to map"), needs_samples, optional=True),
            p.file_output("TRANSITIONS", tr("Transition table"), needs_samples, "csv"),
            common.report(by_default=False),
        ]


class FuzzyClassify(Tool):
    job, group_id = "fuzzy_classify", "change"

    def about(self) -> About:
        return About(
            tr("Fuzzy classification"),
            tr("Groups one image's pixels into fuzzy clusters and, with samples, into land covers."),
            tr("classify, cluster, fuzzy, c-means, land cover"),
            {"classes": tr("Classes")},
        )

    def parameters(self) -> list[p.Parameter]:
        return [
            p.raster("INPUT", tr("Image"), tr("All its bands are used.")),
            *_samples(),
            *p.advanced(*_clustering(), common.whole_scene(), common.extent(), common.device()),
            p.raster_output(
                "OUTPUT", tr("Classes"), tr("Each pixel's most likely land cover; without samples, its cluster.")
            ),
            p.raster_output("MEMBERSHIPS", tr("Memberships"), tr("One band for each cluster."), optional=True),
            p.raster_output(
                "POSTERIORS",
                tr("Posterior probabilities"),
                tr("One band for each land cover. Needs samples."),
                optional=True,
            ),
        ]


TOOLS = [DetectChange, FuzzyClassify]
