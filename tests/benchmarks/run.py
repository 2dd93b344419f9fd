"""Run benchmarks and write their tables into docs/benchmarks.md: `make bench TOPICS="sar clouds"`."""

import importlib
import os
import re
import sys
import tempfile
from pathlib import Path

from bench import ROOT

TOPICS = ("sar", "clouds", "change", "photos", "interfaces", "scale")

if __name__ == "__main__":
    page = ROOT / "docs/benchmarks.md"
    for topic in sys.argv[1:] or TOPICS:
        with tempfile.TemporaryDirectory() as scratch:
            tables = "\n\n".join(importlib.import_module(f"bench_{topic}").tables(Path(scratch)))
        print(tables, flush=True)
        start, end = f"<!-- {topic} -->", f"<!-- /{topic} -->"
        before, after = re.split(f"{start}.*{end}", page.read_text("utf-8"), flags=re.S)
        page.write_text(f"{before}{start}\n{tables}\n{end}{after}", "utf-8")
    os._exit(0)  # QGIS can crash while Python tears it down
