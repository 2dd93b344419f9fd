"""How the cloud model, or one of its U-Nets, is trained and validated."""

import numpy as np
import torch
from torch import Tensor

from ..filters import pad_to_multiple
from ..learning.loop import mixed_precision
from .examples import Examples, LabelledScene
from .network import CLEAR, CLOUD, SHADOW, UNLABELLED, CloudNet
from .unet import STRIDE, UNet

USUAL_LOSS = 0.25


def tile_losses(logits: Tensor, labels: Tensor, shadows_labelled: Tensor, shadow_weight: float) -> Tensor:
    """Cross entropy, scaled so that the mean over the tiles is the mean over their labelled pixels."""
    clear, cloud, shadow = logits.log_softmax(1).unbind(1)
    # Where nobody labelled shadows, "clear" only means "not cloud".
    clear = torch.where(shadows_labelled[:, None, None], clear, torch.logaddexp(clear, shadow))
    likelihood = clear * (labels == CLEAR) + cloud * (labels == CLOUD) + shadow_weight * shadow * (labels == SHADOW)
    return -likelihood.sum((1, 2)) * len(labels) / (labels != UNLABELLED).sum().clamp_min(1)


class CloudLesson:
    def __init__(self, network: CloudNet | UNet, examples: Examples, held_out: list[LabelledScene]) -> None:
        self.learner, self.examples, self.held_out = network, examples, held_out

    def batch(self, rng: np.random.Generator) -> list[Tensor]:
        return self.examples.batch(rng)

    def losses(self, batch: list[Tensor]) -> dict[str, Tensor]:
        features, traits, labels, shadows_labelled = batch
        with mixed_precision(features.device):
            logits = self.learner(features, traits)
        losses = tile_losses(logits, labels, shadows_labelled, shadow_weight=1.5)
        # A few tiles are wrong all over, often beyond anyone's telling. Undamped, their gradients drown the rest.
        return {"loss": USUAL_LOSS * (losses / USUAL_LOSS).log1p().mean()}

    def predict(self, scene: LabelledScene, device: torch.device) -> Tensor:
        features = pad_to_multiple(scene.radiometry.features(scene.bands.float().to(device)), STRIDE)
        with mixed_precision(device):
            logits = self.learner(features[None], scene.radiometry.traits()[None])
        return logits[0, :, : scene.labels.shape[0], : scene.labels.shape[1]].max(0).indices.cpu()

    def score(self, device: torch.device) -> float:
        """Cloud IoU over all held-out pixels."""
        both, either = 1, 1
        for scene in self.held_out:
            found, truth = self.predict(scene, device) == CLOUD, scene.labels == CLOUD
            both += int((found & truth).sum())
            either += int(((found | truth) & (scene.labels != UNLABELLED)).sum())
        return both / either
