"""Adversarial training of the generator on pairs of original and retouched photos."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..defaults import LOSS_WEIGHTS, TRAINING_NOISE
from ..learning.loop import mixed_precision
from ..learning.patches import noise, random_turn, random_window, resize, stacked
from .losses import colour_loss, content_loss, texture_loss, total_variation
from .network import THUMBNAIL, Discriminator, Generator

Pair = tuple[Tensor, Tensor]  # original and retouched, (3, rows, columns) from 0 to 1
DETAIL_SIDE, DETAIL_COUNT = 48, 6  # texture and content are judged on small patches, since VGG is slow


def random_crops(pairs: list[Pair]) -> Callable[[np.random.Generator], Pair]:
    """Large crops, because a retoucher decides by the whole frame."""

    def draw(rng: np.random.Generator) -> Pair:
        both = torch.cat(pairs[rng.integers(len(pairs))]).float()
        rows, columns = random_window(rng, both.shape, max(1, int(min(both.shape[1:]) * rng.uniform(0.6, 1))))
        both = random_turn(rng, resize(both[:, rows, columns], (THUMBNAIL, THUMBNAIL)))
        return both[:3], both[3:]

    return draw


class EnhancerLesson:
    def __init__(
        self,
        generator: Generator,
        draw: Callable[[np.random.Generator], Pair],
        held_out: list[Pair],
        content: nn.Module,
        weights: Mapping[str, float] = LOSS_WEIGHTS,
        noise_level: float = TRAINING_NOISE.default,
        count: int = 10,
    ) -> None:
        self.generator, self.discriminator = generator, Discriminator()
        self.learner = nn.ModuleList([self.generator, self.discriminator])
        self.draw, self.held_out, self.content = draw, held_out, content
        self.weights, self.noise_level, self.count = weights, noise_level, count

    def batch(self, rng: np.random.Generator) -> list[Tensor]:
        """Originals, targets, and for each pair a place to look at detail."""
        originals, targets = stacked(self.draw(rng) for _ in range(self.count))
        originals = originals + self.noise_level * rng.random() * noise(rng, *originals.shape)
        corner = torch.tensor([span.start for span in random_window(rng, targets.shape, DETAIL_SIDE)])
        return [originals, targets, corner.repeat(self.count, 1)]

    def losses(self, batch: list[Tensor]) -> dict[str, Tensor]:
        (originals, targets, corners), device = batch, batch[0].device
        patch = (slice(DETAIL_COUNT), slice(None), *(slice(at, at + DETAIL_SIDE) for at in corners[0].cpu().tolist()))
        with mixed_precision(device):
            found = self.generator(originals)
            fake, real = self.discriminator(found[patch].detach()), self.discriminator(targets[patch])
            # Frozen for the generator's turn, so that one backward pass serves both players.
            frozen = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
            verdict = torch.func.functional_call(self.discriminator, frozen, found[patch])
            content = content_loss(found[patch], targets[patch], self.content.to(device))
        parts = {
            "colour": colour_loss(found, targets),
            "texture": texture_loss(verdict),
            "content": content,
            "variation": total_variation(found),
        }
        judging = (F.softplus(fake).mean() + F.softplus(-real).mean()) / 2
        # Scaled down only so that it does not dominate the clipping of gradients; the optimisers ignore scale.
        loss = 0.01 * judging + sum(self.weights[name] * value for name, value in parts.items())
        return {"loss": loss, **parts, "discriminator": judging, "fooled": (fake > 0).float().mean()}

    def enhance(self, original: Tensor, device: torch.device) -> Tensor:
        return self.generator(original[None].float().to(device))[0].cpu()

    def score(self, device: torch.device) -> float:
        """Mean PSNR against the retouched photos, in dB."""
        errors = [F.mse_loss(self.enhance(original, device), target.float()) for original, target in self.held_out]
        return float(-10 * (torch.stack(errors) + 1e-10).log10().mean())
