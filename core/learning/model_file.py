"""Model files: safetensors that carry a format version and their own description. See docs/architecture.md."""

import functools
import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from ..errors import UserError
from ..language import tr
from .layers import N, Network, for_inference

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[2] / "weights"
MAX_BYTES = 500_000_000


def save_model(network: Network, path: Path, description: dict[str, Any]) -> None:
    """Convolution kernels are stored as float16, which halves the file and is finer than inference needs."""
    tensors = {
        name: (tensor.half() if tensor.ndim == 4 else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    header = {"format": FORMAT_VERSION, "kind": network.kind, "config": network.config, "description": description}
    path.write_bytes(save(tensors, {"clearscene": json.dumps(header)}))


def model_path(kind: type[Network], path: str | Path | None) -> Path:
    return Path(path) if path else SHIPPED / f"{kind.kind}.safetensors"


def load_model(kind: type[N], path: str | Path | None = None) -> N:
    """The trainable network in a model file, or the shipped one."""
    path = model_path(kind, path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("too large")
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["clearscene"])
            _check_header(header, kind, path)
            with torch.device("meta"):  # allocates nothing, whatever sizes the header claims
                network = kind(**header["config"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        # Copied, because a mapped file cannot be replaced on Windows.
        tensors = {name: (t.float() if t.is_floating_point() else t).clone() for name, t in tensors.items()}
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError("not finite")
        network.load_state_dict(tensors, assign=True)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(
            tr("{file} is missing, damaged or not a ClearScene model; choose a file from a training tool.", file=path)
        ) from error
    return network.eval()


def _check_header(header: dict[str, Any], kind: type[Network], path: Path) -> None:
    if header["format"] > FORMAT_VERSION:
        raise UserError(tr("{file} was made by a newer ClearScene; update the plugin to use it.", file=path))
    if header["kind"] != kind.kind:
        raise UserError(
            tr(
                "{file} is a '{found}' model; this tool needs a '{needed}' model.",
                file=path,
                found=header["kind"],
                needed=kind.kind,
            )
        )


def inference_model(kind: type[N], path: str | Path | None, device: torch.device) -> N:
    """The network ready to run, kept between jobs for as long as its file is unchanged."""
    path = model_path(kind, path)
    return _cached(kind, path, path.exists() and path.stat().st_mtime_ns, device)  # type: ignore[arg-type]


@functools.lru_cache(maxsize=4)
def _cached(kind: type[N], path: Path, _modified: int, device: torch.device) -> N:
    return for_inference(load_model(kind, path), device)
