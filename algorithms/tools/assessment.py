from ...core import defaults
from ...core.figures import accuracy_names, quality_names
from ...core.language import tr
from .. import parameters as p
from ..tool import About, Tool
from . import common


class AddNoise(Tool):
    job, group_id = "add_noise", "assessment"

    def about(self) -> About:
        return About(
            tr("Add noise"),
            tr("Adds simulated noise to an image, for testing how well the other tools cope."),
            tr("noise, speckle, gaussian, salt and pepper, simulate"),
        )

    def parameters(self) -> list[p.Parameter]:
        kinds = (tr("Speckle"), tr("Gaussian"), tr("Salt and pepper"), tr("Gaussian with salt and pepper"))
        return [
            p.raster("INPUT", tr("Image"), tr("All its bands are used.")),
            p.choice("NOISE", tr("Kind of noise"), tr("Each kind uses its own setting below."), defaults.NOISES, kinds),
            p.number("LOOKS", tr("Looks"), tr("For speckle. Fewer looks are noisier."), defaults.NOISE_LOOKS),
            p.number(
                "VARIANCE",
                tr("Variance"),
                tr("For Gaussian noise, where a band's range is 0 to 1."),
                defaults.NOISE_VARIANCE,
            ),
            p.number(
                "IMPULSES",
                tr("Salt and pepper, %"),
                tr("The share of pixels that turn black or white."),
                defaults.IMPULSE_PERCENT,
            ),
            *p.advanced(
                p.number(
                    "CORRELATION",
                    tr("Speckle correlation"),
                    tr("About 0.7 in Sentinel-1 GRD products."),
                    defaults.NOISE_CORRELATION,
                ),
                common.units(),
                common.seed(),
                common.extent(),
            ),
            p.raster_output("OUTPUT", tr("With noise"), tr("In the input's units.")),
        ]


class ImageQuality(Tool):
    job, group_id = "image_quality", "assessment"

    def about(self) -> About:
        return About(
            tr("Image quality"),
            tr("Measures how close an image is to a clean reference, and how much speckle is left in it."),
            tr("quality, psnr, ssim, enl, ratio, assess"),
            quality_names(),
        )

    def parameters(self) -> list[p.Parameter]:
        return [
            p.raster("INPUT", tr("Image"), tr("The result to assess.")),
            p.raster("REFERENCE", tr("Clean reference"), tr("For PSNR and SSIM."), optional=True),
            p.raster(
                "ORIGINAL", tr("Image before despeckling"), tr("For the ratio, whose mean should be 1."), optional=True
            ),
            p.features(
                "AREAS", tr("Homogeneous areas"), tr("For ENL. Without them the flattest parts of the image are used.")
            ),
            *p.advanced(
                p.number("BAND", tr("Band"), tr("For ENL and the ratio."), defaults.BAND),
                p.number(
                    "PEAK",
                    tr("Peak value"),
                    tr("For PSNR and SSIM. 0 means 255 for 8 bits, else the reference's range."),
                    defaults.PEAK,
                ),
                common.units(),
                common.extent(),
            ),
            common.report(),
        ]


class MaskAccuracy(Tool):
    job, group_id = "mask_accuracy", "assessment"

    def about(self) -> About:
        return About(
            tr("Mask accuracy"),
            tr("Scores a cloud mask or change map against a reference raster or polygons."),
            tr("accuracy, confusion matrix, kappa, iou, assess, validate"),
            accuracy_names(),
        )

    def parameters(self) -> list[p.Parameter]:
        classes = (tr("Cloud or changed"), tr("Cloud shadow"))
        return [
            p.raster("INPUT", tr("Mask or change map"), tr("The result to assess.")),
            p.raster(
                "REFERENCE",
                tr("Reference raster"),
                tr("Coded like the result, with 255 or nodata where unlabelled."),
                optional=True,
            ),
            p.features("POLYGONS", tr("Reference polygons"), tr("Instead of a reference raster.")),
            common.mask_class_field(),
            *p.advanced(
                p.choice(
                    "SCORED",
                    tr("Class to score"),
                    tr("It is scored against everything else."),
                    defaults.SCORED_CLASSES,
                    classes,
                ),
                *common.mask_values(),
            ),
            p.raster_output(
                "OUTPUT",
                tr("Error map"),
                tr("0 rightly left out, 1 commission, 2 omission, 3 rightly found."),
                optional=True,
                by_default=True,
            ),
            common.report(),
        ]


TOOLS = [AddNoise, ImageQuality, MaskAccuracy]
