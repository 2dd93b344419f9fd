"""Register this folder as the package `clearscene`, whatever the folder is called.

`python bootstrap.py core.worker` then runs one of its modules as a program.
"""

import importlib.util
import runpy
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent


def register() -> None:
    spec = importlib.util.spec_from_file_location("clearscene", ROOT / "__init__.py")
    if spec is None or spec.loader is None:
        raise ImportError(f"{ROOT} is not a Python package")
    sys.modules["clearscene"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["clearscene"])


if __name__ == "__main__":
    # Folders such as core/ and tests/ must not shadow other packages.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != ROOT]
    register()
    runpy.run_module(f"clearscene.{sys.argv.pop(1)}", run_name="__main__", alter_sys=True)
