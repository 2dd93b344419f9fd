import importlib

import pytest

from clearscene.core.installation import check_installation


@pytest.mark.parametrize(
    ("module", "version", "too_old"),
    [("torch", "2.4.1", True), ("torch", "2.8.0+cpu", False), ("torch", "2.10.0", False), ("PIL", "9.5.0", True)],
)
def test_a_package_that_is_too_old_is_named(monkeypatch, module, version, too_old):
    monkeypatch.setattr(importlib.import_module(module), "__version__", version)
    faults = {part: remedy for part, _, remedy in check_installation()["rows"] if remedy}
    assert list(faults) == [module] * too_old
    assert all(version in remedy and "Install dependencies" in remedy for remedy in faults.values())
