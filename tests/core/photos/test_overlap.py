import numpy as np
import pytest
import torch
from scipy import ndimage

from clearscene.core.learning.patches import fractal, resize
from clearscene.core.photos.balance import colour_step
from clearscene.core.photos.overlap import SIDE

HEIGHT, WIDTH = 160, 240


def landscape(rng):
    """Fields whose colour changes from place to place, so that only the right ground gives the right step."""
    fields = torch.stack([fractal(rng, 640, 0.4) for _ in range(3)])
    return (0.3 * (0.3 * fields + 0.3 * fractal(rng, 640, 0.9)).exp()).numpy()


def frame(ground, degrees=0, scale=1, shift=(0, 0)):
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    turn = np.array([[cos, -sin], [sin, cos]])
    corner = np.add(shift, 320) - turn @ [HEIGHT / 2, WIDTH / 2]
    seen = np.stack([ndimage.affine_transform(band, turn, corner, (HEIGHT, WIDTH), order=1) for band in ground])
    return resize(torch.from_numpy(seen), (SIDE, SIDE))


@pytest.mark.parametrize("seed", range(12))
def test_the_step_is_the_change_of_exposure_however_the_aircraft_turned_and_climbed(seed):
    rng = np.random.default_rng(seed)
    ground, step = landscape(rng), rng.uniform(-0.3, 0.3, 3)
    second = frame(ground, rng.uniform(0, 360), rng.uniform(0.85, 1.18), rng.uniform(-40, 40, 2))
    found = colour_step(frame(ground), second * torch.tensor(step).float().exp()[:, None, None], WIDTH / HEIGHT)
    assert found == pytest.approx(step, abs=0.03)


@pytest.mark.parametrize("seed", range(6))
def test_frames_of_different_ground_have_no_step(seed):
    rng = np.random.default_rng(seed)
    assert colour_step(frame(landscape(rng)), frame(landscape(rng)), WIDTH / HEIGHT) is None


def test_featureless_frames_have_no_step():
    water = torch.full((3, SIDE, SIDE), 0.3)
    assert colour_step(water, 0.5 * water, 1.5) is None
