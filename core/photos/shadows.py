"""From the generator's rough idea of where shadows lie to a lift that leaves no blotches and no rims."""

from torch import Tensor

from ..filters import box_mean, guided_fit
from .pixel import LIFT_FLOOR

WINDOW = 15


def lift_fit(grey: Tensor, rough: Tensor, strength: float) -> tuple[Tensor, Tensor]:
    """Slope and offset that give a pixel's lift from its brightness."""
    # Removing haze would turn deep shade black, as between trees, where the generator sees no cast shadow.
    light = box_mean(grey, 3) / (0.45 * grey.mean((-2, -1), keepdim=True).clamp_min(0.01))
    rough = rough.maximum(0.8 * (1 - light).clamp(0, 1))
    # A wide window spreads the lift over ground that is equally dark.
    slope, offset = guided_fit(grey, rough * strength, WINDOW, 1e-3)
    lift = (slope * grey + offset).minimum(_most_lift(grey, rough.detach())).clamp_min(0)
    return guided_fit(grey, lift, 3, 1e-3)


def _most_lift(grey: Tensor, rough: Tensor) -> Tensor:
    """What brings a pixel to the level of the lit ground around it. More would turn a soft edge into a pale rim."""
    slope, offset = guided_fit(grey, grey, 5, 0.02)
    smooth = slope * grey + offset  # or texture would be levelled too
    # Dark pixels count for less, as they may be shadow that the generator missed.
    lit = (-6.7 * rough).exp() * (grey.clamp(0, 0.5) + 0.02).square()
    return (_nearby_sum(lit * grey) / _nearby_sum(lit) - smooth) / (smooth.clamp_min(0) + float(LIFT_FLOOR))


def _nearby_sum(plane: Tensor) -> Tensor:
    """Mostly of the nearest ground; deep inside a shadow, of wider ground and at last the whole frame."""
    near = box_mean(plane, WINDOW)
    return near + 0.1 * box_mean(box_mean(near, WINDOW), WINDOW) + 0.002 * plane.mean((-2, -1), keepdim=True)
