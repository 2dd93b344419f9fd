"""The generator's four losses."""

from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from ..errors import UserError
from ..filters import gaussian_blur
from ..language import tr

HUB_NAMES = {"vgg19": "timm/vgg19.tv_in1k", "vgg16": "timm/vgg16.tv_in1k"}
_POOL = 0
_FIRST_THREE_BLOCKS = {
    "vgg19": (64, 64, _POOL, 128, 128, _POOL, 256, 256, 256, 256),
    "vgg16": (64, 64, _POOL, 128, 128, _POOL, 256, 256, 256),
}


def colour_loss(found: Tensor, target: Tensor) -> Tensor:
    """Distance after a blur of sigma 3: the root of each photo's squared distance, so that good photos count too."""
    return (gaussian_blur(found - target, 3).square().mean((1, 2, 3)) + 1e-6).sqrt().mean()


def texture_loss(logits: Tensor) -> Tensor:
    """Cross-entropy of the discriminator's verdict against "retouched"."""
    return F.softplus(-logits).mean()


def content_loss(found: Tensor, target: Tensor, features: nn.Module) -> Tensor:
    with torch.no_grad():
        wanted = features(target).float()
    return F.mse_loss(features(found).float(), wanted) / (wanted.square().mean() + 1e-6)


def total_variation(found: Tensor) -> Tensor:
    return found.diff(dim=-1).square().mean() + found.diff(dim=-2).square().mean()


class VggFeatures(nn.Module):
    """VGG up to the end of its third block, with torchvision's and timm's names."""

    def __init__(self, name: str) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        inputs = 3
        for width in _FIRST_THREE_BLOCKS[name]:
            layers += [nn.Conv2d(inputs, width, 3, padding=1), nn.ReLU()] if width else [nn.MaxPool2d(2)]
            inputs = width or inputs
        self.features = nn.Sequential(*layers).requires_grad_(False)

    def forward(self, photo: Tensor) -> Tensor:
        mean, spread = photo.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
        return self.features(((photo - mean) / spread).contiguous(memory_format=torch.channels_last))


def load_vgg(name: str, file: str | Path | None = None) -> VggFeatures:
    """From a safetensors file, or else from the Hugging Face hub."""
    network = VggFeatures(name)
    file = file or _download(name)
    try:
        with safe_open(file, "pt") as stored:
            network.load_state_dict({key: stored.get_tensor(key) for key in network.state_dict()})
    except (OSError, SafetensorError, RuntimeError) as error:
        raise UserError(
            tr("{file} does not hold {name} weights; choose its model.safetensors file.", file=file, name=name.upper())
        ) from error
    return network


def _download(name: str) -> str:
    from huggingface_hub import hf_hub_download

    try:
        return hf_hub_download(HUB_NAMES[name], "model.safetensors", revision="main")  # nosec B615
    except Exception as error:  # the hub's client raises the errors of whichever HTTP library it uses
        raise UserError(
            tr(
                "{name} could not be downloaded; choose the other content network or a file under Advanced.",
                name=HUB_NAMES[name],
            )
        ) from error
