"""The add-on, in each Blender that $SPLATLOD_BLENDERS lists: the checkout's files, or with --zip the built zip."""

import os
from pathlib import Path

import numpy as np
import pytest
import splatlod

from tests.addon import stage
from tests.addon.pictures import AHEAD, BEHIND, ELSEWHERE, EYE, FOV, TARGET, written
from tests.addon.remote import Installation
from tests.addon.window import Screen, open_window
from tests.core.scenes import shell
from tools import blender as blender_tools
from tools.checkout_profile import checkout_profile
from tools.package import package

PROGRAMS = [Path(path) for path in os.environ.get("SPLATLOD_BLENDERS", "").split(os.pathsep) if path]


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    platforms, pythons = zip(*map(blender_tools.runs_on, PROGRAMS), strict=True)
    return package(platforms[0], sorted(set(pythons)), tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="session", params=PROGRAMS or [None], ids=lambda path: path.parent.name if path else "none")
def installed(request, tmp_path_factory):
    if not request.param:
        pytest.skip("no Blender in $SPLATLOD_BLENDERS; `python build.py test` finds one")
    if request.config.getoption("--zip"):
        profile = tmp_path_factory.mktemp("profile")
        blender_tools.install(request.param, request.getfixturevalue("archive"), profile)
    else:
        profile = checkout_profile(request.param)
    return Installation(request.param, profile, tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def headless(installed):
    with installed.start("-b") as remote:
        yield remote


@pytest.fixture
def blender(headless):
    headless.reset()
    return headless


@pytest.fixture(scope="module")
def window(installed, tmp_path_factory):
    with open_window(installed, tmp_path_factory.mktemp("screen")) as opened:
        yield opened


@pytest.fixture
def screen(window):
    blender = window[0]
    blender.reset()
    blender.black_world()
    blender.run(stage.share_light, False)
    screen = Screen(*window)
    blender.look(EYE, TARGET, FOV)
    return screen


@pytest.fixture(scope="session")
def ball(tmp_path_factory):
    """A file with a hollow ball of radius 1 about the origin, coloured differently in every direction."""
    points = np.random.default_rng(1).normal(size=(20_000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    count = len(points)
    splats = splatlod.Splats(
        positions=points.astype(np.float32),
        scales=np.full((count, 3), 0.025, np.float32),
        rotations=np.tile(np.float32([1, 0, 0, 0]), (count, 1)),
        opacities=np.full(count, 0.9, np.float32),
        sh=(0.7 * points[:, None, :]).astype(np.float32),
    )
    path = tmp_path_factory.mktemp("scans") / "ball é.ply"
    splatlod.write(splats, path)
    return path


@pytest.fixture(scope="session")
def room(tmp_path_factory):
    """A file with a shell of radius 8, which has one colour behind the camera and another ahead."""
    splats = shell(
        8, lambda points: np.select([points[:, 1:2] < -0.6, points[:, 1:2] > 0.6], [BEHIND, AHEAD], ELSEWHERE)
    )
    return written(splats, tmp_path_factory.mktemp("room"))
