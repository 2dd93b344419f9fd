from ...core import defaults
from ...core.language import tr
from .. import parameters as p
from ..tool import About, Tool
from . import common


class Despeckle(Tool):
    job, group_id = "despeckle", "sar"

    def about(self) -> About:
        return About(
            tr("Despeckle radar image"),
            tr("Removes speckle from every band of a SAR image, and keeps mean backscatter, edges and reflectors."),
            tr("sar, radar, speckle, denoise, filter, sentinel-1, lee, frost"),
            {"looks_used": tr("Looks"), "correlation_used": tr("Speckle correlation")},
        )

    def parameters(self) -> list[p.Parameter]:
        methods = (tr("Neural network (SAR-DSCN)"), "Lee", "Frost")
        return [
            p.raster(
                "INPUT", tr("Radar image"), tr("Intensity, amplitude, dB or complex data, with any number of bands.")
            ),
            common.units(),
            p.number(
                "LOOKS",
                tr("Looks (0 = estimate)"),
                tr("0 estimates them from the image. Fewer looks smooth more."),
                defaults.LOOKS,
            ),
            *p.advanced(
                p.choice(
                    "METHOD",
                    tr("Method"),
                    tr("The network keeps far more detail than the classic filters."),
                    defaults.SAR_METHODS,
                    methods,
                ),
                p.number(
                    "CORRELATION",
                    tr("Speckle correlation"),
                    tr("Between neighbouring pixels. -1 estimates it."),
                    defaults.CORRELATION,
                ),
                p.number("WINDOW", tr("Window size"), tr("In pixels, for Lee and Frost."), defaults.FILTER_WINDOW),
                common.model(),
                common.extent(),
                common.device(),
            ),
            p.raster_output("OUTPUT", tr("Despeckled"), tr("In the input's units; intensity for complex input.")),
            p.raster_output(
                "RATIO",
                tr("Ratio image"),
                tr("Intensity before over after. It should show only speckle."),
                optional=True,
            ),
        ]


class TrainDespeckler(Tool):
    job, group_id = "train_despeckler", "sar"

    def about(self) -> About:
        return About(
            tr("Train despeckler"),
            tr("Trains a despeckling model on clean images, to which it adds simulated speckle. The score is PSNR."),
            tr("sar, radar, speckle, train, model, deep learning"),
            common.training_figures(),
        )

    def parameters(self) -> list[p.Parameter]:
        recipes = (tr("Realistic radar"), tr("As in the paper"))
        units = (tr("Amplitude, or ordinary pictures"), tr("Intensity (power)"), "dB")
        return [
            p.folder(
                "INPUT", tr("Folder of clean images"), tr("Aerial pictures, or radar images averaged over many dates.")
            ),
            p.choice("UNITS", tr("Radar units"), tr("What the clean images hold."), defaults.CLEAN_UNITS, units),
            *p.advanced(
                p.choice(
                    "RECIPE",
                    tr("Recipe"),
                    tr("The paper's has only uncorrelated speckle, which real products do not have."),
                    defaults.SAR_RECIPES,
                    recipes,
                ),
                p.number("STOP_LOSS", tr("Stop at a loss of"), tr("0 never stops early."), defaults.STOP_LOSS),
            ),
            *common.training(),
        ]


TOOLS = [Despeckle, TrainDespeckler]
