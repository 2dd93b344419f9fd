import json
import zlib

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from clearscene.core.clouds.network import CloudNet
from clearscene.core.clouds.radiometry import Radiometry
from clearscene.core.errors import UserError
from clearscene.core.learning.model_file import SHIPPED, load_model, save_model
from clearscene.core.photos.network import Generator
from clearscene.core.sar.network import Despeckler
from helpers import ROOT


def test_a_saved_model_opens_whole(tmp_path):
    network = Despeckler(16)
    save_model(network, tmp_path / "m", {})
    for name, tensor in load_model(Despeckler, tmp_path / "m").state_dict().items():
        assert torch.allclose(tensor, network.state_dict()[name], atol=1e-3)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"format": 2}, "newer ClearScene"),
        ({"kind": "clouds"}, "'clouds' model"),
        ({"config": {"width": 10**6}}, "damaged"),
        ({"config": {"depth": 3}}, "damaged"),
        (None, "not a ClearScene model"),
    ],
)
def test_unfit_model_files_are_refused(tmp_path, header, message):
    metadata = header and {"clearscene": json.dumps({"format": 1, "kind": "despeckler", "config": {}} | header)}
    save_file(load_file(SHIPPED / "despeckler.safetensors"), tmp_path / "m", metadata)
    with pytest.raises(UserError, match=message):
        load_model(Despeckler, tmp_path / "m")


def test_a_truncated_model_is_refused(tmp_path):
    (tmp_path / "m").write_bytes((SHIPPED / "despeckler.safetensors").read_bytes()[:100_000])
    with pytest.raises(UserError, match="damaged"):
        load_model(Despeckler, tmp_path / "m")


def test_a_format_1_file_still_opens_and_works():
    """The file must never be made again: it stands for the models that users have stored."""
    network, image = (
        load_model(Despeckler, ROOT / "tests/data/format_1.safetensors"),
        torch.arange(1.0, 65).view(1, 1, 8, 8),
    )
    found = network(image, torch.ones_like(image), torch.tensor(1.0), torch.tensor(0.3))
    assert found[0, 0, 3, 2:5].tolist() == pytest.approx([36.585, 33.668, 47.614], rel=1e-3)


@pytest.mark.parametrize(("kind", "checksum"), [(CloudNet, 3482636897), (Generator, 1187752555)])
def test_format_1_keeps_its_tensors_names_and_shapes(kind, checksum):
    """A stored model opens by them. Changing one needs a new format and a migration, not a new checksum."""
    layout = sorted((name, *tensor.shape) for name, tensor in kind().state_dict().items())
    assert zlib.crc32(str(layout).encode()) == checksum


def with_fixed_weights(network):
    """Stands for a stored model too large to keep. A change to its layers or its input changes its results."""
    rng = np.random.RandomState(0)
    for name, tensor in sorted(network.state_dict().items()):
        values = rng.uniform(-1, 1, tensor.shape)
        scaled = 2 * values / tensor[0].numel() ** 0.5 if tensor.ndim > 1 else 0.2 * values
        tensor.copy_(torch.tensor(scaled + (tensor.ndim == 1 and name.endswith(("weight", "var")))))
    return network.eval()


def fixed_image(bands):
    return torch.tensor(np.random.RandomState(1).rand(bands, 32, 32)).float()


@pytest.mark.parametrize(
    ("bands", "white", "expected"),
    [(1, 255, [-1.591, 0.31, 0.401]), (3, 1, [-1.892, 0.311, 0.629]), (4, 9000, [-2.332, 0.304, 0.708])],
)
def test_format_1_cloud_models_keep_their_meaning(bands, white, expected):
    image = fixed_image(bands) * white
    radiometry = Radiometry.of(image.flatten(1))
    logits = with_fixed_weights(CloudNet())(radiometry.features(image)[None], radiometry.traits()[None])
    # A mean, because on another processor a few planes round the other way.
    assert logits[0, :, 8:24, 8:24].mean((1, 2)).tolist() == pytest.approx(expected, abs=0.02)


def test_format_1_enhancers_keep_their_meaning():
    found = with_fixed_weights(Generator())(fixed_image(3)[None])
    assert found.mean((0, 2, 3)).tolist() == pytest.approx([0.0286, 0.0371, 0.0553], rel=2e-3)
