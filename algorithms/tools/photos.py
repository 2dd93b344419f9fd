from ...core import defaults
from ...core.figures import loss_names
from ...core.language import tr
from .. import parameters as p
from ..tool import About, Tool
from . import common


def _settings() -> list[p.Parameter]:
    scale = tr("0 is off, 1 is normal, 2 is strong.")
    return [
        p.number("HAZE", tr("Haze removal"), scale, defaults.STRENGTH),
        p.number("SHADOWS", tr("Shadow lifting"), scale, defaults.STRENGTH),
        p.number("COLOUR", tr("Colour and exposure"), scale, defaults.STRENGTH),
        *p.advanced(
            p.number("QUALITY", tr("JPEG quality"), tr("Higher gives larger files."), defaults.JPEG_QUALITY),
            common.model(),
            common.device(),
        ),
    ]


class EnhancePhoto(Tool):
    job, group_id = "enhance_photo", "photos"

    def about(self) -> About:
        return About(
            tr("Enhance photo"),
            tr("Removes haze, lifts shadows and strengthens colour in a photo or orthomosaic. No edge moves."),
            tr("photo, haze, dehaze, shadow, colour, drone, oblique, orthomosaic"),
        )

    def parameters(self) -> list[p.Parameter]:
        return [
            p.raster("INPUT", tr("Photo or orthomosaic"), tr("JPEG, PNG or TIFF, in 8 or 16 bits.")),
            *_settings(),
            *p.advanced(common.extent()),
            p.raster_output(
                "OUTPUT", tr("Enhanced"), tr("Save in the photo's own format to keep all its camera metadata.")
            ),
        ]


class EnhanceFlight(Tool):
    job, group_id = "enhance_flight", "photos"

    def about(self) -> About:
        return About(
            tr("Enhance flight"),
            tr("Enhances all photos in a folder tree to one look, keeping names and metadata for photogrammetry."),
            tr("photo, flight, folder, haze, drone, oblique, photogrammetry"),
            {"enhanced": tr("Enhanced"), "resumed": tr("Done by an earlier run"), "failed": tr("Failed")},
        )

    def parameters(self) -> list[p.Parameter]:
        return [
            p.folder("INPUT", tr("Folder of photos"), tr("Subfolders are kept, and other files are copied along.")),
            *_settings(),
            *p.advanced(common.scheduler()),
            p.folder_output(
                "OUTPUT", tr("Enhanced photos"), tr("Choose the same folder again to finish an interrupted run.")
            ),
            common.report(),
        ]


class TrainEnhancer(Tool):
    job, group_id = "train_enhancer", "photos"

    def about(self) -> About:
        return About(
            tr("Train photo enhancer"),
            tr("Learns your own look from original photos and their retouched versions. The score is PSNR."),
            tr("photo, train, model, gan, retouch, deep learning"),
            common.training_figures() | {"fooled": tr("Discriminator fooled, %")},
        )

    def parameters(self) -> list[p.Parameter]:
        weight = tr("Its weight in the total loss.")
        return [
            p.folder("ORIGINALS", tr("Folder of original photos"), tr("Twenty or more varied photos work best.")),
            p.folder("RETOUCHED", tr("Folder of retouched photos"), tr("With the same names, and not cropped.")),
            *p.advanced(
                p.choice(
                    "CONTENT_NETWORK",
                    tr("Content network"),
                    tr("It is downloaded once from Hugging Face."),
                    defaults.CONTENT_NETWORKS,
                    ("VGG19", "VGG16"),
                ),
                p.weights_file(
                    "CONTENT_FILE", tr("Content network file"), tr("Its weights, for training without a connection.")
                ),
                *(
                    p.number(f"{key.upper()}_WEIGHT", label, weight, defaults.LOSS_WEIGHT[key])
                    for key, label in loss_names().items()
                ),
                p.number(
                    "NOISE",
                    tr("Training noise"),
                    tr("Added to the originals, where white is 1."),
                    defaults.TRAINING_NOISE,
                ),
            ),
            *common.training(),
        ]


TOOLS = [EnhancePhoto, EnhanceFlight, TrainEnhancer]
