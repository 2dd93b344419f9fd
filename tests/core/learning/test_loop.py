import pytest
import torch
from torch import nn

from clearscene.core.device import CPU
from clearscene.core.errors import Cancelled
from clearscene.core.feedback import Feedback
from clearscene.core.learning.byte_layers import ByteConv
from clearscene.core.learning.layers import ConvNorm, for_inference
from clearscene.core.learning.loop import Schedule, train
from clearscene.core.learning.muon import Muon, orthogonalise
from clearscene.core.learning.patches import noise


class Doubling:
    def __init__(self):
        torch.manual_seed(0)
        self.learner = nn.Conv2d(16, 16, 1)

    def batch(self, rng):
        return [noise(rng, 4, 16, 4, 4)]

    def losses(self, batch):
        return {"loss": (self.learner(batch[0]) - 2 * batch[0]).square().mean()}

    def score(self, device):
        return -float((self.learner.weight[..., 0, 0] - 2 * torch.eye(16)).abs().max())


@pytest.mark.parametrize("muon", [True, False])
def test_it_learns(muon):
    assert train(Doubling(), Schedule(1, 0.1, 200, muon=muon), CPU).best_score > -0.05


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    schedule, whole, resumed, seen = Schedule(1, 0.1, 40), Doubling(), Doubling(), []
    train(whole, schedule, CPU)
    with pytest.raises(Cancelled):
        train(Doubling(), schedule, CPU, Feedback(seen.append, is_cancelled=lambda: len(seen) > 16), tmp_path / "c")
    train(resumed, schedule, CPU, Feedback(seen.append), tmp_path / "c")
    assert len(seen) == 40
    assert torch.equal(whole.learner.weight, resumed.learner.weight)
    train(Doubling(), schedule, CPU, Feedback(seen.append), tmp_path / "c", identity="other data")
    assert len(seen) == 80


def test_it_stops_at_a_loss_threshold():
    assert train(Doubling(), Schedule(1, 0.1, 200, stop_at_loss=1), CPU).step < 100


def test_orthogonalising_evens_out_singular_values():
    values = torch.linalg.svdvals(orthogonalise(torch.randn(3, 20, 60) * torch.logspace(0, 1, 20)[:, None]))
    assert 0.6 < values.min() < values.max() < 1.3


def test_kernels_of_one_shape_step_as_they_would_alone():
    gradients = torch.randn(2, 16, 16, 3, 3) * torch.tensor([1, 1000]).view(2, 1, 1, 1, 1)

    def stepped(gradients):
        kernels = [torch.zeros_like(gradient, memory_format=torch.channels_last) for gradient in gradients]
        for kernel, gradient in zip(kernels, gradients, strict=True):
            kernel.grad = gradient
        optimiser = Muon(kernels, 0)
        optimiser.param_groups[0]["lr"] = 1
        optimiser.step()
        return kernels

    for together, gradient in zip(stepped(gradients), gradients, strict=True):
        assert torch.allclose(together, stepped([gradient])[0], atol=0.05)
        assert torch.cosine_similarity(together.flatten(), -gradient.flatten(), 0) > 0.9


def test_folding_batch_norm_changes_nothing(in_float32):
    network, planes = nn.Sequential(ConvNorm(3, 8), nn.ReLU(), ConvNorm(8, 4, 5, 2)), torch.randn(2, 3, 16, 16) + 1
    network(planes)  # gives the norms statistics of their own
    fast = for_inference(network.eval(), CPU)
    assert fast[0].folded
    assert torch.allclose(fast(planes), network(planes), atol=1e-5)


@pytest.mark.parametrize(("frozen_from", "batches"), [(0, 0), (0.5, 10), (2, 20)])
def test_norms_stop_counting_batches_once_frozen(frozen_from, batches):
    class Normed:
        learner = ConvNorm(1, 1)

        def batch(self, rng):
            return [torch.rand(2, 1, 4, 4)]

        def losses(self, batch):
            return {"loss": (self.learner(*batch) - 3).square().mean()}

        def score(self, device):
            return 0

    train(Normed(), Schedule(1, 0.1, 20, frozen_from=frozen_from), CPU)
    assert Normed.learner.norm.num_batches_tracked == batches
    assert Normed.learner.norm.bias > 0.3


def test_an_end_layer_s_kernel_settles_for_the_last_quarter():
    kernels = []

    class Ending:
        learner = ByteConv(2, 2, normalised=False)

        def batch(self, rng):
            return [torch.rand(2, 2, 4, 4)]

        def losses(self, batch):
            kernels.append(self.learner.conv.weight.detach().clone())
            return {"loss": (self.learner.unrounded(*batch) - 3).square().mean()}

        def score(self, device):
            return 0

    train(Ending(), Schedule(1, 0.01, 20), CPU)
    assert [torch.equal(kernel, kernels[-1]) for kernel in kernels] == [False] * 15 + [True] * 5


def test_a_frozen_norm_acts_as_torch_s_own():
    layer, planes = ConvNorm(3, 5, 5, 2), torch.randn(2, 3, 9, 9)
    layer(planes * 3 + 1)
    assert torch.allclose(layer.eval()(planes), layer.norm(layer.conv(planes)), atol=1e-5)
