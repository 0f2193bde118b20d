import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.peers.install import INSTALLED, install


def pytest_addoption(parser):
    parser.addoption("--zip", action="store_true", help="test the add-on as its zip installs it in a clean profile")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLATLOD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real scans and reference tools that may lie beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no shared/ folder beside the checkout")
    return folder


@pytest.fixture(scope="session")
def node():
    """Runs Node where the programs to compare with are installed."""
    unavailable = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    if not ((npm := shutil.which("npm")) and shutil.which("node")):
        unavailable("comparing with three.js, libspz and splat-transform needs Node.js and npm")
    try:
        install([npm])
    except subprocess.CalledProcessError:
        unavailable("npm could not install the programs to compare with")
    return lambda *arguments: subprocess.check_output(["node", *arguments], cwd=INSTALLED, timeout=120)
