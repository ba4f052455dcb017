"""Installs the example plug-in for real, without a network. Import both fixtures to use the second."""

import subprocess
import sys
from pathlib import Path

import pytest

from evaluation import registry

EXAMPLE = Path(__file__).parent.parent / "examples" / "plugin"
PROTOCOL = "line-transcription"


@pytest.fixture(scope="session")
def plugin_folder(tmp_path_factory):
    """Another process sees the plug-in when this folder is on its PYTHONPATH."""
    target = tmp_path_factory.mktemp("plugin")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, "--target", target, EXAMPLE], check=True)
    return target


@pytest.fixture
def plugin(plugin_folder, monkeypatch):
    """The protocol's name. This process and those that it starts see the plug-in until the test ends."""
    monkeypatch.syspath_prepend(plugin_folder)
    monkeypatch.setenv("PYTHONPATH", str(plugin_folder), prepend=":")
    registry._entry_points.cache_clear()
    yield PROTOCOL
    registry._entry_points.cache_clear()
