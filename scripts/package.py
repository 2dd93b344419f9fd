"""Write the plugin's zip into dist/, or with a folder as argument, copy the plugin into it."""

import configparser
import shutil
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
CONTENTS = (
    "*.py metadata.txt LICENSE README.md CHANGELOG.md algorithms/**/*.py algorithms/*.svg algorithms/models/*.model3 "
    "core/**/*.py weights/*.safetensors weights/*.md i18n/**/*.mo docs/*.md docs/images/*"
)
REPOSITORY_LIMIT = 25_000_000


def plugin_files() -> list[Path]:
    return sorted(path.relative_to(ROOT) for pattern in CONTENTS.split() for path in ROOT.glob(pattern))


def write_zip(folder: Path) -> Path:
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt")
    folder.mkdir(exist_ok=True)
    path = folder / f"clearscene-{metadata['general']['version']}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in plugin_files():
            archive.write(ROOT / file, Path("clearscene", file))
    if path.stat().st_size >= REPOSITORY_LIMIT:
        raise SystemExit(f"{path} is too large for the QGIS plugin repository")
    return path


def copy_into(folder: Path) -> None:
    shutil.rmtree(folder / "clearscene", ignore_errors=True)
    for file in plugin_files():
        (folder / "clearscene" / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / file, folder / "clearscene" / file)


if __name__ == "__main__":
    if sys.argv[1:]:
        copy_into(Path(sys.argv[1]))
    else:
        print(write_zip(ROOT / "dist"))
