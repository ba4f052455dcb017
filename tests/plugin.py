"""Installs plug-ins for real, without a network. To use `plugin` or `example`, import its folder's fixture too."""

import subprocess
import sys
from pathlib import Path

import pytest

from evaluation import registry

# The example of an earlier release, which must keep working unchanged.
RELEASED = Path(__file__).parent / "released" / "plugin"
EXAMPLE = Path(__file__).parent.parent / "examples" / "plugin"
PROTOCOL = "line-transcription"


def installed(source, target):
    """Another process sees the plug-in when the target is on its PYTHONPATH."""
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, "--target", target, source], check=True)
    return target


def visible(protocol, folder, monkeypatch):
    """Yields the protocol's name. This process and those that it starts see the plug-in until the test ends."""
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")
    registry._entry_points.cache_clear()
    yield protocol
    registry._entry_points.cache_clear()


@pytest.fixture(scope="session")
def plugin_folder(tmp_path_factory):
    return installed(RELEASED, tmp_path_factory.mktemp("plugin"))


@pytest.fixture
def plugin(plugin_folder, monkeypatch):
    yield from visible(PROTOCOL, plugin_folder, monkeypatch)


@pytest.fixture(scope="session")
def example_folder(tmp_path_factory):
    return installed(EXAMPLE, tmp_path_factory.mktemp("example"))


@pytest.fixture
def example(example_folder, monkeypatch):
    yield from visible("manuscript-dating", example_folder, monkeypatch)
