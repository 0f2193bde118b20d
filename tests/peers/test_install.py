import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.peers.install import install

SLOW_NPM = sys.executable, "-c", "import time; time.sleep(0.3); print('ran', file=open('runs', 'a'))"


def test_installs_that_start_together_wait_for_the_one_that_runs(tmp_path):
    def runs_once_installed(folder):
        install(SLOW_NPM, folder)
        return (folder / "runs").read_text().split()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(runs_once_installed, 3 * [tmp_path / "new" / "peers"])) == 3 * [["ran"]]


def test_a_failed_install_is_tried_again(tmp_path):
    with pytest.raises(subprocess.CalledProcessError):
        install((sys.executable, "-c", "raise SystemExit(1)"), tmp_path)
    install(SLOW_NPM, tmp_path)
    assert (tmp_path / "runs").exists()
