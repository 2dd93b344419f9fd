"""Build the conda-forge environment of environment.yml in the given folder, with nothing but Python."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def with_rattler(prefix: Path) -> None:
    """py-rattler is conda's solver as a wheel, for machines without micromamba."""
    tools = prefix.with_name("rattler")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--upgrade", "--target", tools, "py-rattler"], check=True
    )
    sys.path.insert(0, str(tools))
    from rattler import VirtualPackage, install, solve

    listed = (ROOT / "environment.yml").read_text().partition("dependencies:")[2]
    specs = [line.strip("- ") for line in listed.splitlines() if line.strip()]

    async def build() -> None:
        records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
        await install(records, prefix, show_progress=False, execute_link_scripts=True)

    asyncio.run(build())


def main(prefix: Path) -> None:
    shutil.rmtree(prefix, ignore_errors=True)
    if shutil.which("micromamba"):
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", prefix, "-f", ROOT / "environment.yml"], check=True)
    else:
        with_rattler(prefix)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
