"""A real window, on a virtual screen whose pixels are read from its frame buffer's file."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.addon import stage
from tests.addon.pictures import blue, decoded, error, shrunk, spoiled
from tests.addon.remote import NO_GPU
from tests.addon.stage import assign

if TYPE_CHECKING:
    import bpy


SIZE = 1024, 640
PATIENCE = float(os.environ.get("SPLATLOD_PATIENCE", 120))  # seconds; software OpenGL compiles EEVEE's shaders slowly


class Screen:
    def __init__(self, blender, folder, xdotool, size):
        self.blender, self._file, self.xdotool, self._whole = blender, folder / "Xvfb_screen0", xdotool, size
        self._left, bottom, *self.size = blender.run(stage.bare_viewport)
        self._top = size[1] - bottom - self.size[1]

    def point_at(self, x, y):
        """Moves the mouse to a pixel of the viewport's picture. Blender misses a first move into its window."""
        x, y = self._left + int(x), self._top + int(y)
        self.xdotool("mousemove", x + 9, y + 9, "sleep", "0.1", "mousemove", x, y)
        assert until(lambda: self.blender.run(stage.mouse) == (x, self._whole[1] - 1 - y))

    def press(self, key):
        key = "96" if key == "F12" else key  # its code, since xdotool adds Alt to that name
        self.xdotool("mousemove", "300", "300", "sleep", "0.2", "mousemove", "310", "310", "key", key)

    def click(self, x, y, button=1, holding=None):
        self.point_at(x, y)
        if holding:
            self.xdotool("keydown", holding)
            self.blender.redraw()
        self.xdotool("click", button)
        self.blender.redraw()  # Blender asks the keyboard what is held when it comes to the click
        self.blender.redraw()
        if holding:
            self.xdotool("keyup", holding)

    def drag(self, pixels, holding=None):
        """Press the left button at the first of some pixels, and let go at the last."""
        first, *rest = pixels
        self.point_at(*first)
        self.blender.redraw()
        self.xdotool(*["keydown", holding] * bool(holding), "mousedown", 1)
        self.blender.redraw()
        assert until(self.blender.modal_operators)  # or it reads a later place
        for x, y in rest:
            self.xdotool("mousemove", self._left + int(x), self._top + int(y))
            self.blender.redraw()
        self.xdotool("mouseup", 1, *["keyup", holding] * bool(holding))

    def whole(self):
        width, height = self._whole
        return np.fromfile(self._file, np.uint8)[-width * height * 4 :].reshape(height, width, 4)[..., 2::-1]

    def save(self, name):
        """Leave a screenshot in pytest's temporary folder, and return its path."""
        Image.fromarray(self.whole()).save(path := self._file.with_name(f"{time.monotonic_ns()}-{name}"))
        return path

    def viewport(self):
        return self.whole()[self._top :, self._left :][: self.size[1], : self.size[0]].astype(float)

    def at_rest(self):
        """Waits until the scans are at their final quality on the screen, and returns the viewport's picture."""
        assert until(self.blender.is_final)
        self.blender.redraw()
        return self.viewport()

    def seen_from(self, eye, target, fov_y):
        """Point the viewport, and return its final picture."""
        self.blender.look(eye, target, fov_y)
        self.blender.redraw()
        return self.at_rest()

    def settles(self, measure, bound):
        """Waits for a measure of the viewport's final picture to come under a bound, and returns it."""
        until(lambda: measure(self.viewport()) < bound and measure(self.at_rest()) < bound)
        value = measure(self.viewport())
        screenshot = self.save("screenshot.png")
        assert value < bound, f"{value} in {screenshot}"
        return value

    def shows(self, truth, bound=2):
        return self.settles(lambda picture: error(picture, truth), bound)

    def is_black(self):
        self.settles(lambda picture: picture[50:-50, 50:-50].max(), 3)  # inside the handles and the redo panel

    def pixels_of(self, points):
        """Return where points (..., 3) of the world are in the viewport's picture, by Blender's own matrices."""
        (_, _, width, height), view, projection = self.blender.run(stage.region, 0)
        clip = np.insert(np.array(points, float), 3, 1, axis=-1) @ (np.array(projection) @ view).T
        return (1 + (1, -1) * clip[..., :2] / clip[..., 3:]) * (width, height) / 2

    def cards(self):
        """Return the pixels that the scene's cards cover, from their corners."""
        self.blender.redraw()
        mask = Image.new("1", tuple(self.size))
        for outline in self.pixels_of(self.blender.run(stage.card_corners)):
            ImageDraw.Draw(mask).polygon(outline[[0, 1, 3, 2]].ravel().tolist(), fill=1)
        return np.array(mask)

    def hides(self, truth, covered=None):
        """Wait until an opaque scan is hidden in the pixels `covered`, by default the cards', and in no others."""
        covered, opaque = self.cards() if covered is None else covered, truth[..., 3] > 250
        inside, outside = shrunk(covered) & opaque, shrunk(~covered)
        assert inside.sum() > 1000
        self.settles(lambda picture: ((inside & ~blue(picture)) | (outside & spoiled(picture, truth))).sum(), 1)

    def without_scan(self, name, backdrop):
        """Return what Blender itself draws, without its grid, when a plain sRGB colour takes a scan's place."""
        before = self.blender.run(_stand_in, name, True, decoded(np.array(backdrop)).tolist(), False)
        picture = self.at_rest()
        self.blender.run(_stand_in, name, *before)
        return picture


def _stand_in(name, hidden, backdrop, grid):
    """Return the last three arguments as they were."""
    scan, space = bpy.data.objects[name], bpy.context.space_data
    before = scan.hide_viewport, space.shading.background_color[:], space.overlay.show_floor
    scan.hide_viewport = hidden
    space.shading.background_color = backdrop
    assign(space.overlay, show_floor=grid, show_axis_x=grid, show_axis_y=grid)
    return before


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return met


def _no_splash():
    bpy.context.preferences.view.show_splash = False
    bpy.ops.wm.save_userpref()


@contextmanager
def open_window(installed, folder, size=SIZE):
    """Gives what a Screen is made of."""
    places = os.pathsep.join([str(installed.program.parent), os.environ["PATH"]])
    xvfb, xdotool = (shutil.which(name, path=places) for name in ("Xvfb", "xdotool"))
    if NO_GPU or not (xvfb and xdotool):
        pytest.skip("tests in a window need OpenGL, Xvfb and xdotool")
    installed.run(_no_splash)
    width, height = map(str, size)
    command = [xvfb, "-displayfd", "1", "-screen", "0", f"{width}x{height}x24", "-fbdir", folder]
    command += "-nolisten", "tcp", "-nocursor"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            display = f":{server.stdout.readline().strip()}"

            def send(*words):
                subprocess.run([xdotool, *map(str, words)], env={"DISPLAY": display}, check=True)

            options = "--window-geometry", "0", "0", width, height
            with installed.start(*options, DISPLAY=display, WAYLAND_DISPLAY="") as remote:
                yield remote, folder, send, size
        finally:
            server.terminate()


@contextmanager
def halted(blender):
    """The worker does nothing meanwhile."""
    os.kill(pid := blender.worker_pid(), signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def drop(blender, path, keep_view=True):
    """Begin to import a file, as dropping it on the window does, but by default without moving the view."""
    files = {"directory": str(path.parent), "files": [{"name": path.name}], **({"show": False} if keep_view else {})}
    return blender.run(lambda: bpy.ops.import_scene.gaussian_splat("INVOKE_DEFAULT", True, **files))
