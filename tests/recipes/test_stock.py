import numpy as np
import pytest
import torch

from clearscene.core.device import CPU
from clearscene.core.learning.patches import noise
from clearscene.weights.recipes.stock import Stocked


class Numbered:
    learner = losses = score = None

    def batch(self, rng):
        images = noise(rng, 3, 2, 5, 5)
        return [images, images[:, 0] > 0, images.amax((1, 2, 3))]


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_stocked_examples_stay_whole_and_are_renewed():
    stocked, rng, seen = Stocked(Numbered(), 6, 2, 0, CPU), np.random.default_rng(0), set()
    for _ in range(10**6):
        images, labels, numbers = stocked.batch(rng)
        assert len(images) == 6
        assert torch.equal(labels, images[:, 0] > 0)
        assert torch.equal(numbers, images.amax((1, 2, 3)))
        seen.update(numbers.tolist())
        if len(seen) > 2 * stocked.room:
            break
    assert len(seen) > 2 * stocked.room
    for worker in stocked.workers:
        worker.process.kill()
        worker.process.join()
    with pytest.raises(RuntimeError, match="stopped"):
        stocked.batch(rng)
