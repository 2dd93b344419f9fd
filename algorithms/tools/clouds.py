from ...core import defaults
from ...core.language import tr
from .. import parameters as p
from ..tool import About, Tool
from . import common


def _image() -> p.Parameter:
    return p.raster("INPUT", tr("Optical image"), tr("Panchromatic, RGB or multispectral, in any units."))


def _bands() -> p.Parameter:
    return p.text(
        "BANDS",
        tr("Bands"),
        tr("Numbers of red, green, blue and near infrared, such as 3, 2, 1, 4; or one band. Empty finds them."),
    )


def _beta() -> p.Parameter:
    return p.number("BETA", tr("Smoothness (β)"), tr("Higher gives smoother outlines and fewer specks."), defaults.BETA)


def _mask() -> p.Parameter:
    return p.raster_output("OUTPUT", tr("Cloud mask"), tr("0 clear, 1 cloud, 2 shadow, 255 nodata."))


def _cover() -> dict[str, str]:
    return {"cloud_cover": tr("Cloud, %"), "shadow_cover": tr("Shadow, %")}


class DetectClouds(Tool):
    job, group_id = "detect_clouds", "clouds"

    def about(self) -> About:
        return About(
            tr("Detect clouds"),
            tr("Masks clouds and their shadows in an image from any optical satellite."),
            tr("cloud, shadow, mask, landsat, sentinel-2, panchromatic"),
            _cover(),
        )

    def parameters(self) -> list[p.Parameter]:
        return [
            _image(),
            p.switch(
                "REFINE",
                tr("Refine the outlines"),
                tr("Fits the outlines to the image with a Markov random field."),
                True,
            ),
            *p.advanced(
                _bands(),
                _beta(),
                p.number(
                    "BUFFER",
                    tr("Buffer in pixels"),
                    tr("Also removes this much around clouds from the image without clouds."),
                    defaults.BUFFER,
                ),
                common.whole_scene(),
                common.model(),
                common.extent(),
                common.device(),
            ),
            _mask(),
            p.raster_output(
                "MASKED",
                tr("Image without clouds"),
                tr("Clouds and shadows are nodata, ready for Detect change."),
                optional=True,
            ),
            p.raster_output("PROBABILITY", tr("Cloud probability"), tr("From 0 to 1."), optional=True),
            p.polygon_output(
                "POLYGONS", tr("Cloud polygons"), tr("Clouds and shadows, with their areas in hectares."), optional=True
            ),
        ]


class RefineMask(Tool):
    job, group_id = "refine_mask", "clouds"

    def about(self) -> About:
        return About(
            tr("Refine cloud mask"),
            tr("Moves the outlines of a coarse cloud mask from any source onto the edges in the image."),
            tr("cloud, mask, refine, markov, edges"),
            _cover(),
        )

    def parameters(self) -> list[p.Parameter]:
        return [
            _image(),
            p.raster(
                "MASK", tr("Mask to refine"), tr("0 clear, 1 cloud, 2 shadow; or black and white. Any grid will do.")
            ),
            *p.advanced(
                *common.mask_values(), _bands(), _beta(), common.whole_scene(), common.extent(), common.device()
            ),
            _mask(),
        ]


class ScreenClouds(Tool):
    job, group_id = "screen_clouds", "clouds"

    def about(self) -> About:
        return About(
            tr("Screen scenes for cloud"),
            tr("Grades every scene in a folder by its cloud cover. Unreadable scenes are listed, and the rest go on."),
            tr("cloud, cover, archive, folder, footprint, quality"),
            {"scenes": tr("Scenes"), "usable": tr("Usable"), "failed": tr("Failed")},
        )

    def parameters(self) -> list[p.Parameter]:
        return [
            p.folder(
                "INPUT",
                tr("Folder of scenes"),
                tr("Subfolders are searched too. A scene's band files count as one scene."),
            ),
            p.features("AREA", tr("Area of interest"), tr("Only cloud within these polygons counts.")),
            p.number(
                "MAX_COVER", tr("Most cloud allowed, %"), tr("A scene with more is not usable."), defaults.MAX_COVER
            ),
            *p.advanced(common.model(), common.scheduler(), common.device()),
            p.polygon_output(
                "OUTPUT", tr("Scene footprints"), tr("With each scene's cloud cover, and whether it is usable.")
            ),
            p.file_output("TABLE", tr("Table"), tr("The same figures for a spreadsheet."), "csv"),
            common.report(),
        ]


class TrainCloudModel(Tool):
    job, group_id = "train_cloud_model", "clouds"

    def about(self) -> About:
        return About(
            tr("Train cloud model"),
            tr("Trains a cloud model on your scenes, labelled with mask rasters or polygons. The score is cloud IoU."),
            tr("cloud, train, model, u-net, deep learning"),
            common.training_figures(),
        )

    def parameters(self) -> list[p.Parameter]:
        return [
            p.folder("INPUT", tr("Folder of scenes"), tr("A mask beside scene.tif is named scene_mask.tif.")),
            p.folder(
                "MASKS", tr("Folder of masks"), tr("For masks kept apart, named like their scenes."), optional=True
            ),
            p.features(
                "POLYGONS",
                tr("Drawn clouds"),
                tr("Labels for scenes without a mask. Draw every cloud near the ones you draw."),
            ),
            common.mask_class_field(),
            *p.advanced(_bands()),
            *common.training(),
        ]


TOOLS = [DetectClouds, RefineMask, ScreenClouds, TrainCloudModel]
