"""A newer zip over an older one. Each carries its number in the add-on, the library and a kernel."""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from tests.addon.agent import MODULE
from tests.addon.remote import Installation
from tools import ROOT, package
from tools import blender as blender_tools

if TYPE_CHECKING:
    import bpy

    from addon import session


@pytest.fixture(scope="module")
def editions(installed, tmp_path_factory):
    """Without the dependencies or the renderer's own kernels, which would take minutes."""
    installed.need_own_worker()
    source, zips = tmp_path_factory.mktemp("source"), []
    for name in ("addon", "core"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("README.md", "LICENSE", "pyproject.toml", "blender_manifest.toml"):
        shutil.copy(ROOT / name, source)
    shutil.copytree(Path(__file__).with_name("probe"), source / "core", dirs_exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(package, "ROOT", source)
        for edition in (1, 2):
            append(source / "addon/session.py", f"EDITION = {edition}")
            append(source / "core/edition.py", f"EDITION = {edition}")
            zips.append(package.package(blender_tools.runs_on(installed.program)[0], [], source / str(edition)))
    return zips


def append(path, line):
    with path.open("a") as file:
        print(line, file=file)


def running(blender, installed):
    """The edition of the add-on and of the library in Blender, of the worker, and of its kernel."""
    [dependencies] = Path(installed.environment["BLENDER_USER_RESOURCES"]).glob("extensions/.local/lib/*/site-packages")

    def ask():
        sys.path.append(str(dependencies))
        from splatlod import probe

        worker = session.worker()
        return [session.EDITION, probe.EDITION, *worker.wait(worker.submit(probe.Ask()))]

    return blender.run(ask)


def install(blender, archive):
    options = {"filepath": str(archive), "repo": "user_default", "enable_on_install": True}
    blender.run(lambda: bpy.ops.extensions.package_install_files(**options))


def test_the_new_code_runs(installed, editions, tmp_path):
    blender_tools.install(installed.program, editions[0], tmp_path)
    upgraded = Installation(installed.program, tmp_path)
    with upgraded.start("-b") as blender:
        assert running(blender, installed) == [1] * 4
        install(blender, editions[1])
        assert running(blender, installed) == [2] * 4
        blender.run(lambda: bpy.ops.preferences.addon_disable(module=MODULE))
        install(blender, editions[0])
        assert running(blender, installed) == [1] * 4
    blender_tools.install(installed.program, editions[1], tmp_path)
    with upgraded.start("-b") as blender:
        assert running(blender, installed) == [2] * 4
