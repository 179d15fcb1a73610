"""What the tests of run/nightly share."""

import pytest


@pytest.fixture
def without_charts(tmp_path_factory):
    """An environment that hides matplotlib, which would take most of a night's time."""
    folder = tmp_path_factory.mktemp("python")
    (folder / "sitecustomize.py").write_text("import sys\nsys.modules['matplotlib'] = None\n")
    return {"PYTHONPATH": str(folder)}
