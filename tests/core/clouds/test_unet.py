import torch
import torch.nn.functional as F

from clearscene.core.clouds.unet import RESNET_SCALE, UNet
from clearscene.core.learning.byte_layers import ByteConv


class RandomResNet:
    """ResNet-18's layers on batch statistics. Each gets random weights, under timm's names, as it is run."""

    def __init__(self):
        self.weights = {}

    def layer(self, planes, conv, norm, outputs, size=3, stride=1):
        kernel = self.weights[f"{conv}.weight"] = torch.randn(outputs, planes.shape[1], size, size)
        batch_norm = torch.nn.BatchNorm2d(outputs)
        batch_norm.weight.uniform_(0.5, 1.5)
        batch_norm.bias.normal_()
        self.weights |= batch_norm.state_dict(prefix=f"{norm}.")
        return batch_norm(F.conv2d(planes, kernel, None, stride, size // 2))

    def block(self, planes, name, outputs):
        stride = outputs // planes.shape[1]
        hidden = self.layer(planes, f"{name}.conv1", f"{name}.bn1", outputs, 3, stride).relu()
        if stride > 1:
            planes = self.layer(planes, f"{name}.downsample.0", f"{name}.downsample.1", outputs, 1, stride)
        return (planes + self.layer(hidden, f"{name}.conv2", f"{name}.bn2", outputs)).relu()


@torch.no_grad()
def test_but_for_rounding_a_new_encoder_computes_what_resnet_does(monkeypatch):
    monkeypatch.setattr(
        "clearscene.core.learning.byte_layers.on_levels", lambda planes, zero=0: planes if zero else planes.relu()
    )
    monkeypatch.setattr(ByteConv, "kernel", lambda layer: layer.conv.weight)
    torch.manual_seed(0)
    resnet, unet, image = RandomResNet(), UNet(), torch.randn(2, 3, 64, 64)
    expected = F.max_pool2d(resnet.layer(image, "conv1", "bn1", 64, 7, 2).relu(), 2)
    for number, width in enumerate((64, 128, 256), 1):
        expected = resnet.block(resnet.block(expected, f"layer{number}.0", width), f"layer{number}.1", width)

    unet.start_from_resnet18(resnet.weights)
    found, _ = unet.entry(F.pad(image, (0, 0, 0, 0, 0, unet.stem.conv.in_channels - 3)))
    for stage in unet.stages:
        found = stage(found, torch.zeros(1))
    assert (found / RESNET_SCALE - expected).abs().max() < 1e-3
