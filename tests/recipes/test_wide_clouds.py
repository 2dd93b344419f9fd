import numpy as np
import torch

from clearscene.core.clouds.examples import Examples, LabelledScene
from clearscene.core.clouds.network import CLEAR, CLOUD, CloudNet
from clearscene.core.clouds.radiometry import Radiometry
from clearscene.core.device import CPU
from clearscene.core.learning.loop import Schedule, train
from clearscene.weights.recipes.wide_clouds import WideLesson


def lesson_on_squares(network):
    labels = torch.from_numpy(np.random.default_rng(0).integers(2, size=(6, 6)).repeat(48, 0).repeat(48, 1)).byte()
    bands = 40 + 150 * labels[None].float()
    scene = LabelledScene(bands, labels, Radiometry.of(bands.flatten(1)))
    return WideLesson(network, Examples([scene], 128, 8), Examples([scene], 128, 8), [scene])


def test_reduced_tiles_keep_their_labels():
    features, _, labels, _ = lesson_on_squares(CloudNet()).batch(np.random.default_rng(0))
    assert labels.shape == (8, 32, 32)
    assert (features[:, 0] > 0)[labels == CLOUD].float().mean() > 0.95
    assert (features[:, 0] > 0)[labels == CLEAR].float().mean() < 0.05


def test_only_the_wide_u_net_learns():
    network = CloudNet().eval()
    before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    train(lesson_on_squares(network), Schedule(1, 1e-3, steps=2, choose_from=1), CPU)
    changed = {name.split(".")[0] for name, tensor in network.state_dict().items() if not tensor.equal(before[name])}
    assert changed == {"wide"}
