"""A real window, on a virtual screen whose pixels are read from its frame buffer's file."""

import os
import shutil
import signal
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest
import splatlod
from PIL import Image

from tests.addon.pictures import EYE, FOV, TARGET, error, expected, over, plant_reference

WIDTH, HEIGHT = 1024, 640
NO_SPLASH = "import bpy; bpy.context.preferences.view.show_splash = False; bpy.ops.wm.save_userpref()"
PATIENCE = 120  # seconds; software OpenGL compiles EEVEE's shaders slowly


class Screen:
    def __init__(self, blender, folder, xdotool):
        self.blender, self._file, self._xdotool = blender, folder / "Xvfb_screen0", xdotool
        self._left, self._bottom, *self.size = blender.bare_viewport()

    def press(self, key):
        self._xdotool("mousemove", "300", "300", "sleep", "0.2", "mousemove", "310", "310", "key", key)

    def whole(self):
        return np.fromfile(self._file, np.uint8)[-WIDTH * HEIGHT * 4 :].reshape(HEIGHT, WIDTH, 4)[..., 2::-1]

    def viewport(self):
        top = HEIGHT - self._bottom - self.size[1]
        return self.whole()[top : top + self.size[1], self._left : self._left + self.size[0]].astype(float)

    def settles(self, measure, bound):
        """Waits for a measure of the viewport's picture to come under a bound, and returns it."""
        until(lambda: measure(self.viewport()) < bound and not self.blender.worker_busy())
        time.sleep(0.3)
        Image.fromarray(self.whole()).save(self._file.with_name(f"screenshot-{time.monotonic_ns()}.png"))
        value = measure(self.viewport())
        assert value < bound
        return value

    def shows(self, truth, bound=2):
        return self.settles(lambda picture: error(picture, truth), bound)

    def is_black(self):
        self.settles(lambda picture: picture[50:-50, 50:-50].max(), 3)  # inside the handles and the redo panel


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return met


@pytest.fixture(scope="module")
def window(installed, tmp_path_factory):
    places = os.pathsep.join([str(installed.program.parent), os.environ["PATH"]])
    xvfb, xdotool = (shutil.which(name, path=places) for name in ("Xvfb", "xdotool"))
    if not (xvfb and xdotool):
        pytest.skip("tests in a window need Xvfb and xdotool")
    installed.run("--python-expr", NO_SPLASH)
    folder = tmp_path_factory.mktemp("screen")
    command = [xvfb, "-displayfd", "1", "-screen", "0", f"{WIDTH}x{HEIGHT}x24", "-fbdir", folder, "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            display = f":{server.stdout.readline().strip()}"
            options = "--window-geometry", "0", "0", str(WIDTH), str(HEIGHT)
            with installed.start(*options, DISPLAY=display, WAYLAND_DISPLAY="") as remote:
                yield (
                    remote,
                    folder,
                    lambda *words: subprocess.run([xdotool, *words], env={"DISPLAY": display}, check=True),
                )
        finally:
            server.terminate()


@pytest.fixture
def screen(window):
    blender = window[0]
    blender.reset()
    blender.black_world()
    screen = Screen(*window)
    blender.look(EYE, TARGET, FOV)
    return screen


def drop(blender, path):
    files = f"directory={str(path.parent)!r}, files=[{{'name': {path.name!r}}}]"
    return blender.get(f"bpy.ops.import_scene.gaussian_splat('INVOKE_DEFAULT', True, {files})")


def rendering(blender):
    return blender.get("bpy.app.is_job_running('RENDER')")


def render_result(blender, folder):
    blender.do(f"bpy.data.images['Render Result'].save_render({str(folder / 'f12.png')!r})")
    return np.asarray(Image.open(folder / "f12.png"), float)


def test_a_dropped_scan_appears_moves_hides_and_deletes(screen, ball):
    blender = screen.blender
    blender.do("bpy.ops.ed.undo_push()")
    assert drop(blender, ball) == {"RUNNING_MODAL"}
    screen.shows(expected(ball, size=screen.size))
    blender.do("bpy.ops.transform.translate('EXEC_DEFAULT', True, value=(1, 0, 0.5))")
    screen.shows(moved := expected(ball, [(1, 0, 0.5)], screen.size))
    blender.do("bpy.context.object.hide_set(True)")
    screen.is_black()
    blender.do("objects['ball é'].hide_set(False); objects['ball é'].select_set(True)")
    screen.shows(moved)
    blender.do("bpy.ops.object.delete('EXEC_DEFAULT', True)")
    screen.is_black()
    blender.do("bpy.ops.ed.undo()")
    screen.shows(moved)


def test_plant_matches_the_reference(screen, shared):
    truth, view = plant_reference(shared, tuple(screen.size))
    screen.blender.look(*view)
    screen.blender.import_scan(str(shared / "scans/plant.splat"))
    print("plant, viewport:", screen.shows(truth))


@pytest.mark.parametrize("shading", ["SOLID", "RENDERED"])
def test_meshes_hide_the_scan_and_are_hidden_by_it(screen, ball, shading):
    blender = screen.blender
    blender.do(f"bpy.context.space_data.shading.type = {shading!r}")
    card = blender.add_card((0.9, -0.5, 0), 1.0)
    screen.settles(lambda picture: -picture[..., 2].mean(), -5)
    plain = screen.viewport()
    blender.import_scan(str(ball))
    scan = expected(ball, size=screen.size, limit=np.where(plain[..., 2] > 128, 4.5, np.inf))
    screen.shows(np.dstack([over(scan, plain), np.maximum(scan[..., 3], plain[..., 2])]))
    blender.do(f"objects[{card!r}].data.transform(objects[{card!r}].matrix_world.Translation((0, 9, 0)))")
    blender.do(f"objects[{card!r}].data.update()")
    screen.shows(expected(ball, size=screen.size))


def test_camera_view_and_local_view(screen, ball):
    blender = screen.blender
    blender.import_scan(str(ball))
    blender.aim((0, -8, 0), TARGET, FOV)
    # At this zoom the camera's frame is as tall as the viewport.
    blender.do("view = bpy.context.region_data; view.view_perspective, view.view_camera_zoom = 'CAMERA', 29.2893")
    blender.do("scene.camera.data.show_passepartout = False")
    screen.shows(truth := expected(ball, size=screen.size, eye=(0, -8, 0)))
    blender.add_card((0, -2, 0), 3)
    screen.settles(lambda picture: -error(picture, truth), -50)
    blender.do("bpy.ops.object.select_all(action='INVERT')", "bpy.ops.view3d.localview(frame_selected=False)")
    screen.shows(truth)
    blender.do("bpy.ops.view3d.localview(frame_selected=False)")


def test_blender_answers_while_the_worker_hangs_and_outlives_it(screen, ball):
    blender = screen.blender
    blender.import_scan(str(ball))
    screen.shows(expected(ball, size=screen.size))
    os.kill(pid := blender.worker_pid(), signal.SIGSTOP)
    blender.do("bpy.context.object.location.x = 1")
    assert until(blender.worker_busy)
    assert drop(blender, ball) == {"RUNNING_MODAL"}
    screen.press("Escape")
    assert until(lambda: not blender.get("len(bpy.context.window.modal_operators)"))
    os.kill(pid, signal.SIGKILL)
    screen.shows(expected(ball, [(1, 0, 0)], screen.size))
    assert blender.get("len(objects)") == 3


def test_f12_and_cancelling_it(screen, ball, tmp_path):
    blender = screen.blender
    blender.import_scan(str(ball))
    blender.aim(EYE, TARGET, FOV)
    blender.do("bpy.context.preferences.view.render_display_type = 'NONE'")
    before = blender.snapshot()

    blender.do("scene.cycles.samples, scene.cycles.use_adaptive_sampling = 10**6, False")
    screen.press("96")  # F12; xdotool adds Alt to that name
    assert until(lambda: rendering(blender) and blender.get("scene.render.film_transparent"))
    screen.press("Escape")
    assert until(lambda: not rendering(blender))
    blender.do("scene.cycles.samples, scene.cycles.use_adaptive_sampling = 8, True")
    assert until(lambda: blender.snapshot() == before)

    blender.do("bpy.ops.render.render('INVOKE_DEFAULT')")
    assert until(lambda: not rendering(blender) and blender.snapshot() == before)
    assert error(render_result(blender, tmp_path), expected(ball)) < 0.5


def test_editing_nodes_after_f12_keeps_the_scan_and_saving_leaves_only_the_users_nodes(screen, ball, tmp_path):
    blender = screen.blender
    blender.import_scan(str(ball))
    blender.aim(EYE, TARGET, FOV)
    blender.add_inverting_compositor()
    blender.do(
        "bpy.context.preferences.view.render_display_type, scene.render.compositor_device = 'NONE', 'CPU'",
        "areas = {area.type: area for area in bpy.context.screen.areas}",
        "areas['OUTLINER'].ui_type, areas['PROPERTIES'].ui_type = 'CompositorNodeTree', 'IMAGE_EDITOR'",
    )
    before = blender.snapshot()
    blender.do("bpy.ops.render.render('INVOKE_DEFAULT')")
    assert until(lambda: not rendering(blender) and not blender.get("scene.render.film_transparent"))
    blender.do(
        "next(a for a in bpy.context.screen.areas if a.type == 'IMAGE_EDITOR').spaces[0].image = "
        "bpy.data.images['Render Result']",
        "compositor().nodes['Invert Color'].mute = True",
    )
    assert until(lambda: error(render_result(blender, tmp_path), expected(ball)) < 0.5)
    blender.do("compositor().nodes['Invert Color'].mute = False")
    blender.do(f"bpy.ops.wm.save_as_mainfile(filepath={str(tmp_path / 'shot.blend')!r})")
    assert until(lambda: blender.snapshot() == before)

    for change in ("pass", "objects.remove(objects['ball é'])"):  # a deleted scan leaves no ghost in the next render
        blender.do(change, "bpy.ops.render.render('INVOKE_DEFAULT')")
        assert until(lambda: not rendering(blender))
    assert render_result(blender, tmp_path)[..., :3].min() > 250


def test_the_highest_degree_is_obeyed_and_export_leaves_the_window_usable(screen, ball, tmp_path):
    blender, splats = screen.blender, splatlod.read(ball)
    rest = np.full((len(splats), 3, 3), 0.6, np.float32)
    splatlod.write(replace(splats, sh=np.hstack([splats.sh, rest])), shiny := tmp_path / "shiny.ply")
    blender.import_scan(str(shiny))
    screen.shows(expected(shiny, size=screen.size))
    blender.do("objects['shiny'].data.splat_lod.degree = 0")
    screen.shows(expected(ball, size=screen.size))

    os.kill(pid := blender.worker_pid(), signal.SIGSTOP)
    blender.do("bpy.context.preferences.view.filebrowser_display_type = 'SCREEN'")  # a new window would get no keys
    blender.do(f"bpy.ops.export_scene.gaussian_splat('INVOKE_DEFAULT', filepath={str(tmp_path / 'out.spz')!r})")
    time.sleep(3)
    screen.press("Return")
    assert until(blender.worker_busy)  # Blender answers while the job is under way
    os.kill(pid, signal.SIGCONT)
    assert until((tmp_path / "out.spz").exists)
    assert splatlod.read(tmp_path / "out.spz").sh.shape == (len(splats), 1, 3)
