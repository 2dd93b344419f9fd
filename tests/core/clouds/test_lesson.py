import numpy as np
import torch
import torch.nn.functional as F

from clearscene.core.clouds.examples import Examples, LabelledScene
from clearscene.core.clouds.lesson import CloudLesson, tile_losses
from clearscene.core.clouds.network import CLOUD, UNLABELLED
from clearscene.core.clouds.radiometry import Radiometry
from clearscene.core.learning.patches import noise


def test_the_tiles_losses_average_to_the_cross_entropy_of_the_labelled_pixels():
    rng = np.random.default_rng(0)
    logits, labels = noise(rng, 4, 3, 8, 8), torch.from_numpy(rng.integers(3, size=(4, 8, 8)))
    labels[0], labels[1, :5] = UNLABELLED, UNLABELLED
    losses = tile_losses(logits, labels, torch.ones(4, dtype=torch.bool), shadow_weight=1)
    torch.testing.assert_close(losses.mean(), F.cross_entropy(logits, labels, ignore_index=UNLABELLED))


def test_a_tile_that_is_wrong_all_over_does_not_drown_one_that_is_partly_wrong():
    logits = torch.tensor([5.0, 0, 0])[:, None, None].repeat(2, 1, 10, 10).requires_grad_()
    labels = torch.zeros(2, 10, 10, dtype=torch.uint8)
    labels[0], labels[1, 0] = CLOUD, CLOUD
    lesson = CloudLesson(lambda features, traits: features, None, [])
    lesson.losses([logits, None, labels, torch.ones(2, dtype=torch.bool)])["loss"].backward()
    all_over, partly = logits.grad.abs().sum((1, 2, 3))
    assert partly < all_over < 2 * partly


def test_a_tiles_gain_changes_together_with_its_scenes_statistics():
    bands = torch.full((3, 32, 32), 900.0)
    scene = LabelledScene(bands, torch.zeros(32, 32, dtype=torch.uint8), Radiometry.of(bands.flatten(1)))
    features = Examples([scene], side=32, count=20).batch(np.random.default_rng(0))[0]
    middle = features[:, :3].flatten(1).float().quantile(0.6, dim=1)
    assert middle.abs().max() < 0.1
