import subprocess
import sys

import pytest
import torch

from clearscene.core.device import CPU, choose_device, fast_dtype, within_memory
from clearscene.core.errors import UserError
from clearscene.core.feedback import SILENT
from helpers import ROOT


@pytest.mark.skipif(choose_device("auto") != CPU, reason="this machine has a GPU")
def test_asking_for_a_missing_gpu_names_the_remedy():
    with pytest.raises(UserError, match="set Device to automatic"):
        choose_device("gpu")


def test_float32_can_be_forced(monkeypatch):
    monkeypatch.setenv("CLEARSCENE_FLOAT32", "1")
    assert fast_dtype(CPU) == torch.float32


def test_out_of_memory_tries_a_smaller_tile_and_then_the_cpu():
    tried = []

    def work(device, side):
        tried.append((device.type, side))
        if device != CPU:
            raise torch.cuda.OutOfMemoryError("CUDA out of memory")
        return "done"

    assert within_memory(work, torch.device("cuda"), 512, SILENT) == "done"
    assert tried == [("cuda", 512), ("cuda", 256), ("cpu", 512)]


def test_methods_and_trainers_need_no_gdal():
    script = (
        "import runpy, sys; sys.modules['osgeo'] = sys.modules['qgis'] = None;"
        f"runpy.run_path({str(ROOT / 'bootstrap.py')!r})['register'](); import clearscene.scripts.gpu_check"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
