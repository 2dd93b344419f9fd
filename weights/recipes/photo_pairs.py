"""Made pairs for the shipped enhancer: a photo retouched by rule, and the same photo in bad air and light."""

import numpy as np
import torch
from torch import Tensor

from ...core.filters import box_mean, gaussian_blur, guided_fit, local_maximum
from ...core.learning.patches import fractal, log_uniform, random_turn, random_window, resize
from ...core.photos.correction import MAX_HAZE, brightness, detail_fit
from ...core.photos.lesson import Pair
from ...core.photos.network import THUMBNAIL
from ...core.photos.pixel import TOE, soft_black, soft_white, sunlit

SIDE = THUMBNAIL
WARM = torch.tensor([1.0, 0.0, -1.0])[:, None, None]


def retouch(photo: Tensor, shade: Tensor | float = 1.0, haze: float = 0.0, land: Tensor | float = 1.0) -> Tensor:
    """Set the black point and exposure, open the shadows, and add texture and colour.

    `shade` is light to leave out. Under `haze`, from 0 to 1, the sun casts weaker shadows and texture needs more help.
    Where `land` is 0 there is water, which is not shadow.
    """
    sample = photo[:, ::3, ::3].flatten(1)
    veil = (0.8 * sample.amin(0).quantile(0.01) - 0.03).clamp(0, 0.1)
    clear = ((photo - veil) / (1 - veil / 0.85))[None]
    grey = brightness(clear)
    lit = grey > 0.85 * grey.mean()
    level = grey[lit].mean() + 1e-3

    # Shadows are dark, bluer than lit ground, and not rough or green as trees are.
    smooth = gaussian_blur(clear, 0.8)
    light = brightness(smooth) + 0.1
    blue = (smooth[:, 2:] - smooth[:, :2].mean(1, keepdim=True)) / light
    bluer = blue - blue[lit].mean()
    green = (smooth[:, 1:2] - smooth[:, ::2].amax(1, keepdim=True)) / light
    rough = -local_maximum(-box_mean((grey - box_mean(grey, 3)).abs() / light, 3), 3)
    slope, offset = guided_fit(grey, grey, 5, 0.004)
    depth = ((slope * grey + offset + 0.04) / (0.85 * level + 0.04)).clamp(0.05, 1)
    signs = (
        (bluer - 0.01) / 0.03,
        (0.75 - depth) / 0.06,
        (0.03 + (bluer - 0.15).clamp_min(0) - green) / 0.015,
        (0.055 - rough) / 0.01,
    )
    likely = torch.stack(signs).sigmoid().prod(0)
    wide = local_maximum(-local_maximum(-likely, 3), 7)
    lift = (1 / depth - 1).clamp_max(2) * gaussian_blur(wide, 1) * (1 - haze) * land

    slope, offset = detail_fit(grey)
    toned = (
        soft_black(torch.cat(sunlit(clear.split(1, 1), lift), 1) + (0.5 + 0.45 * haze) * (slope * grey + offset), TOE)
        * shade
    )
    toned = toned * (level.clamp(0.38, 0.72) / level).clamp(0.85, 2) ** (0.7 * torch.as_tensor(land).mean())
    grey = brightness(toned)
    vivid = ((toned - grey).abs().mean() / grey.mean()).item()
    return soft_white(grey + (toned - grey) * float(np.interp(vivid, (0.08, 0.25), (1.08, 1.0))), 1.2)[0]


def cast_shadows(rng: np.random.Generator) -> Tensor:
    """The shadows of buildings and trees, from 0 to 1."""
    axis = torch.arange(SIDE).float()
    mask, angle = torch.zeros(SIDE, SIDE, dtype=torch.bool), rng.uniform(0, np.pi)
    for _ in range(rng.integers(1, 8)):
        down, across = axis[:, None] - rng.uniform(0, SIDE), axis - rng.uniform(0, SIDE)
        sides = [
            (down * np.cos(a) + across * np.sin(a)).abs() < log_uniform(rng, 3, 40)
            for a in (angle, angle + rng.uniform(0.9, 2.2))
        ]
        mask |= sides[0] & sides[1]
    if rng.random() < 0.3:
        mask |= fractal(rng, SIDE, 0.7, 6) > rng.uniform(0.8, 1.6)
    return gaussian_blur(mask.float(), rng.uniform(0.4, 1.2))


def with_plain_ground(rng: np.random.Generator, ground: Tensor) -> tuple[Tensor, Tensor]:
    """Water or sand over some or all of the frame. Without them, anything smooth would pass for haze."""
    region = (fractal(rng, SIDE, 0.45, 2) > rng.uniform(-1, 0.7)) | (rng.random() < 0.5)
    covered, ripples = gaussian_blur(region.float(), 0.8), fractal(rng, SIDE, rng.uniform(0.4, 0.85))
    if rng.random() < 0.6:
        green = rng.uniform(0.1, 0.45)
        colour, land = [green * rng.uniform(0.45, 0.9), green, green + rng.uniform(-0.04, 0.3)], 1 - covered
    else:
        red = rng.uniform(0.62, 0.92)
        colour, land = [red, red * rng.uniform(0.82, 0.95), red * rng.uniform(0.62, 0.82)], torch.ones(1)
        ripples = ripples + (ground.mean(0) - ground.mean()) / (ground.std() + 0.01)
    plain = torch.tensor(colour).float()[:, None, None] + log_uniform(rng, 0.001, 0.05) * ripples
    return torch.lerp(ground, plain.clamp(0, 1), covered), land


def haze_depth(rng: np.random.Generator) -> Tensor:
    """Even, thickening towards one edge as in an oblique view, or patchy as under thin cloud."""
    ramp = torch.linspace(1, 0, SIDE)[:, None].expand(SIDE, SIDE)
    draw = rng.random()
    if draw < 0.45:
        depth = rng.uniform(0.1, 1.3) * (1 + rng.uniform(0, 0.25) * fractal(rng, SIDE, 0.4, 2, 8))
    elif draw < 0.88:
        near = rng.uniform(0, 0.5)
        depth = near + rng.uniform(0.1, 0.9) * ramp ** rng.uniform(1, 2.5)
    else:  # a horizon, above which there is only sky
        depth = rng.uniform(0, 0.3) + rng.uniform(0.04, 0.2) / (rng.uniform(0.7, 1) - ramp).clamp_min(0.01)
    return depth.clamp_min(0)


def random_ground(rng: np.random.Generator, photo: Tensor) -> Tensor:
    """Part of a photo, in other colours and another exposure: the few training flights are mostly green."""
    cut = int(min(photo.shape[1:]) * (rng.uniform(0.3, 1) if photo.shape[1] > 300 else rng.uniform(0.7, 1)))
    rows, columns = random_window(rng, photo.shape, cut)
    ground = random_turn(rng, resize(photo[:, rows, columns], (SIDE, SIDE)) / 255)
    grey = ground.mean(0)
    if rng.random() < 0.3:
        ground = torch.stack([ground[:2].amax(0) * 1.08, ground[:2].mean(0), ground[2]])
    ground = (grey + (ground - grey) * rng.uniform(0.35, 1.05)) * (1 + WARM * rng.normal(0, 0.02))
    ground = ground.mean() + (ground - ground.mean()) * rng.uniform(0.85, 1.2)
    exposure = max(1, 0.35 / ground.mean().item()) if rng.random() < 0.7 else 1
    return (ground * exposure * log_uniform(rng, 0.75, 1.2)).clamp(0, 1)


def hazed(rng: np.random.Generator, original: Tensor, target: Tensor, depth: Tensor) -> Pair:
    # A camera exposes for the haze, so airlight is not always bright. Cloud is grey and clean air blue.
    blue = rng.normal(0, 0.008) if rng.random() < 0.45 else rng.uniform(0, 0.18)
    tint = -WARM + torch.tensor([0, rng.uniform(-0.55, 0.2), 0])[:, None, None]  # from violet to cyan
    air = rng.uniform(*((0.48, 0.75) if rng.random() < 0.5 else (0.68, 0.9))) * (1 + tint * blue)
    original = torch.lerp(air.expand_as(original), original, (-depth).exp())
    target = torch.lerp(soft_white(air, 1.2).expand_as(target), target, (MAX_HAZE - depth).clamp_max(0).exp())
    if blue > 0.04 and rng.random() < 0.5:  # without direct sun the light is blue too
        original = original * (1 + tint * rng.uniform(0, 0.08))
    if air.mean() < 0.75 and rng.random() < 0.3:  # sky, which is brighter than the haze near the ground
        skyline = rng.uniform(0.08, 0.35) + rng.uniform(0.02, 0.12) * fractal(rng, SIDE, rng.uniform(0.5, 0.9))
        above = gaussian_blur((torch.linspace(0, 1, SIDE)[:, None] < skyline).float(), 0.8)
        sky = (rng.uniform(0.78, 0.95) * (1 + tint * 0.5 * blue)).clamp_max(1).expand_as(original)
        original, target = torch.lerp(original, sky, above), torch.lerp(target, sky, above)
    return original, target


def make_pair(rng: np.random.Generator, photo: Tensor) -> Pair:
    ground, land = random_ground(rng, photo), torch.ones(1)
    if plain := rng.random() < 0.18:
        ground, land = with_plain_ground(rng, ground)
    original, shade = ground, torch.ones(1)
    if not plain and rng.random() < 0.35:
        mask, light = cast_shadows(rng), rng.uniform(0.33, 0.6) * (1 - WARM * rng.uniform(0.05, 0.22))
        original, shade = ground * (1 - mask * (1 - light)), 1 - 0.08 * mask
    depth = haze_depth(rng) if rng.random() < 0.58 else None
    target = retouch(ground, shade, 0 if depth is None else min(1, depth.median().item() / 0.5), land)
    if depth is not None:
        original, target = hazed(rng, original, target, depth)
    if rng.random() < 0.15:
        original = original * (1 + WARM * rng.normal(0, 0.025))
    # A retoucher leaves alone a frame with nothing in it to bring out, such as one of calm water.
    worth = float(np.interp(ground.std((1, 2)).mean(), (0.005, 0.02), (0, 1)))
    both = torch.cat([original, torch.lerp(original, target, worth)]).clamp(0, 1)
    both = random_turn(rng, both) if rng.random() < 0.4 else both
    return both[:3], both[3:]
