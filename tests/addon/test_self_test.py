"""The self-test's report, and what a user is told when a shader or the worker fails."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING
from unittest.mock import patch

import pytest

from tests.addon import stage
from tests.addon.pictures import expected
from tests.addon.window import until

if TYPE_CHECKING:
    import bpy

    from addon import session
    from addon.viewport import callbacks, present_glsl, shaders


def printed_report(blender):
    """Return its lines, without a window."""

    def run():
        with patch("builtins.print") as printing:
            bpy.ops.wm.gaussian_splat_self_test()
        return printing.call_args.args[0].splitlines()

    return blender.run(run)


def copied_report(screen):
    """Press the button, and return what it copies."""
    blender = screen.blender
    blender.run(lambda: stage.assign(bpy.context.window_manager, clipboard="stale"))
    assert blender.run(lambda: bpy.ops.wm.gaussian_splat_self_test("INVOKE_DEFAULT")) == {"RUNNING_MODAL"}
    assert until(lambda: not blender.modal_operators())
    blender.redraw()
    screen.save("report.png")
    screen.press("Escape")
    return blender.run(lambda: bpy.context.window_manager.clipboard)


def messages(blender):
    return blender.run(lambda: [said for view in callbacks.every() for said in view.messages])


def verdicts(lines):
    return [line.partition(":")[0] for line in lines if line.startswith(("ok:", "FAILED:"))]


def test_every_check_passes_without_a_window(blender):
    report = printed_report(blender)
    assert verdicts(report) == ["ok"] * 7, report
    assert blender.run(lambda: bpy.app.version_string) in report[1]
    assert str(Path.home()) not in "".join(report)


def test_the_report_says_why_the_worker_fails(installed, tmp_path):
    installed.need_own_worker()
    (tmp_path / "numba.py").write_text("raise ImportError('DLL load failed')")
    with installed.start("-b") as blender:
        blender.run(lambda: sys.path.insert(0, str(tmp_path)))
        report = printed_report(blender)
    assert "FAILED: Starting the renderer. The renderer stopped unexpectedly: ImportError: DLL load failed." in report
    assert "Traceback (most recent call last):" in report


def test_a_worker_that_fails_says_why_in_the_viewport(screen, ball, tmp_path):
    (tmp_path / "numba.py").write_text("raise ImportError('DLL load failed')")
    blender = screen.blender
    blender.import_scan(str(ball))
    blender.run(lambda: (sys.path.insert(0, str(tmp_path)), session.worker().close()))
    try:
        blender.look((5, 0, 1), (0, 0, 0), 1)
        assert until(lambda: any("DLL load failed" in said for said in messages(blender)))
        blender.redraw()
        screen.save("worker.png")
    finally:
        blender.run(lambda: sys.path.remove(str(tmp_path)))


@pytest.fixture
def spoiled(screen):
    """Gives a function that changes the GLSL of the shader that shows frames."""

    def spoil(old, new):
        patch.object(present_glsl, "_MAIN", present_glsl._MAIN.replace(old, new)).start()
        shaders.release()

    yield lambda old, new: screen.blender.run(spoil, old, new)
    screen.blender.run(lambda: (patch.stopall(), shaders.release()))


def test_the_button_copies_a_report_that_notices_a_wrong_picture(screen, spoiled):
    report = copied_report(screen)
    assert verdicts(report.splitlines()) == ["ok"] * 10, report
    assert "OPENGL" in report
    spoiled("test_depth(tested_depth(before, !(is_behind && has_holes)))", "test_depth(0.0)")
    assert "FAILED: Showing it in a viewport. WrongPicture: A wall before the sample has" in copied_report(screen)


def test_a_shader_that_fails_says_why_in_the_viewport_and_in_the_report(screen, ball, spoiled):
    blender = screen.blender
    spoiled("scan += weight", "scan += no_such_name")
    blender.import_scan(str(ball))
    failure = until(lambda: blender.run(lambda: stage.first_view() and stage.first_view().failure))
    assert "no_such_name" in failure.splitlines()[0]
    blender.redraw()
    red, _, blue = screen.viewport()[-90:].T
    assert (red > blue + 100).sum() > 1000  # amber text
    screen.save("failure.png")
    assert "FAILED: Showing it in a viewport. The graphics driver refused a shader" in copied_report(screen)
    blender.run(lambda: (patch.stopall(), shaders.release()))
    blender.redraw()
    screen.shows(expected(ball, size=screen.size))
