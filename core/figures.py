"""The names of figures that both a report and a dialog show, by their keys in a job's result."""

from .language import tr


def accuracy_names() -> dict[str, str]:
    return {
        "accuracy": tr("Overall accuracy"),
        "precision": tr("Precision"),
        "recall": tr("Recall"),
        "iou": "IoU",
        "kappa": "Kappa",
        "commission": tr("Commission error"),
        "omission": tr("Omission error"),
        "outline_distance": tr("Mean outline distance, pixels"),
    }


def quality_names() -> dict[str, str]:
    return {
        "psnr": tr("PSNR, dB"),
        "ssim": "SSIM",
        "enl": tr("Equivalent number of looks"),
        "ratio_mean": tr("Mean of the ratio"),
        "ratio_enl": tr("ENL of the ratio"),
    }


def loss_names() -> dict[str, str]:
    return {
        "colour": tr("Colour loss"),
        "texture": tr("Texture loss"),
        "content": tr("Content loss"),
        "variation": tr("Total-variation loss"),
    }
