"""The library as others get it: by pip, into a new environment outside the checkout."""

import shutil
import subprocess
import sys
import venv

import numpy as np
import pytest
import splatlod
from PIL import Image
from splatlod.demo import demo_splats

from tools import ROOT
from tools.package import library_wheel


def git_url(folder):
    """A repository of the files that a commit of the working tree would hold."""
    listing = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
    for name in listing.decode().split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for step in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit --no-gpg-sign -m test"):
        subprocess.run(["git", *step.split()], cwd=folder, check=True, capture_output=True)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [library_wheel, git_url])
def test_pip_gives_a_working_render_command(source, tmp_path):
    venv.create(tmp_path / "env", with_pip=True)
    scripts = tmp_path / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    subprocess.run([scripts / "python", "-m", "pip", "install", "--quiet", source(tmp_path / "source")], check=True)
    splatlod.write(demo_splats(), tmp_path / "demo.ply")
    subprocess.run([scripts / "splatlod", "render", "demo.ply", "-o", "demo.png"], cwd=tmp_path, check=True)
    assert np.asarray(Image.open(tmp_path / "demo.png").convert("L")).std() > 10
    [installed] = (tmp_path / "env").rglob("site-packages/splatlod")
    shipped, written = ({path.relative_to(top) for path in top.rglob("*.py")} for top in (installed, ROOT / "core"))
    assert shipped == written
