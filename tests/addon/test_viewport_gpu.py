"""The GPU fill and the Device preference, in a real window. The card is Mesa's software one."""

from typing import TYPE_CHECKING
from unittest.mock import patch

import pytest
import splatlod

from tests.addon import stage
from tests.addon.pictures import EYE, FOV, TARGET, error, expected, lit
from tests.addon.stage import assign
from tests.addon.window import halted, until
from tests.core.scenes import cloud
from tests.core.site import write_site

if TYPE_CHECKING:
    import bpy

    from addon.data import preferences
    from addon.viewport import device_choice, gpu_fill


@pytest.fixture(autouse=True)
def restored(screen):
    yield
    screen.blender.run(lambda: (patch.stopall(), preferences.get().property_unset("device")))


def use(blender, device):
    blender.run(lambda: assign(preferences.get(), device=device))


def on_gpu(blender):
    return blender.run(lambda: stage.first_view()._device.is_drawing)


def messages(blender):
    return blender.run(lambda: stage.first_view().messages)


def matches(screen, wanted):
    return screen.settles(lambda picture: error(picture, wanted, lit(wanted)), 1)


def pretend_a_card(seconds):
    """Have Automatic try the software card, and allow it so long."""
    patch.object(device_choice, "is_emulated", lambda: False).start()
    patch.object(device_choice, "_allowed", lambda _: seconds).start()


def break_the_card():
    patch.object(gpu_fill, "programs", side_effect=RuntimeError("no shader")).start()


def lose_the_splats():
    patch.object(gpu_fill, "_copy").start()


def was_tried(blender):
    return until(lambda: blender.run(lambda: stage.first_view()._device._tried is not None))


def test_the_graphics_card_fills_the_same_picture(screen, ball, tmp_path):
    blender = screen.blender
    blender.add_card((0.5, -0.3, 0), 1.0)
    blender.import_scan(str(ball), scale=0.1)  # small enough for merged splats
    blender.run(lambda: assign(bpy.context.object, location=(-1.5, 0, 0)))
    for degree in 1, 2, 3:
        splatlod.write(cloud(degree, 1000, degree, size=0.02), shiny := tmp_path / f"{degree}.ply")
        blender.import_scan(str(shiny))

    @blender.run
    def _():
        bpy.context.object.scale.x = 1.3
        bpy.context.object.rotation_euler.z = 0.4
        bpy.context.object.data.splat_edit.tint = 1, 0.5, 0.8

    assert until(lambda: blender.run(lambda: len(stage.first_view().sync.splats) == 4))
    views = [((0.1, -5, 0), TARGET, FOV), (EYE, TARGET, FOV)]
    wanted_aside, wanted = (screen.seen_from(*pose) for pose in views)
    assert error(wanted_aside, wanted, lit(wanted)) > 1
    assert not on_gpu(blender)  # Automatic never takes a software card
    use(blender, "GPU")
    assert until(lambda: on_gpu(blender)), messages(blender)
    print("GPU fill:", matches(screen, wanted))
    blender.look(*views[0])
    matches(screen, wanted_aside)
    blender.run(lambda: assign(bpy.context.scene.splat_lod, show_levels=True))
    assert until(lambda: not on_gpu(blender))
    assert "levels" in messages(blender)[0]


def test_the_last_order_is_drawn_from_the_present_view_without_the_worker(screen, ball):
    blender, eye = screen.blender, (0.6, -4.5, 0.4)
    blender.import_scan(str(ball))
    use(blender, "GPU")
    screen.shows(expected(ball, size=screen.size))
    assert on_gpu(blender)
    with halted(blender):
        blender.look(eye, TARGET, FOV)
        blender.run(lambda: assign(bpy.context.object.location, x=0.3))
        truth = expected(ball, [(0.3, 0, 0)], screen.size, eye=eye)
        assert until(lambda: error(screen.viewport(), truth) < 2), error(screen.viewport(), truth)
        assert blender.run(lambda: stage.first_view()._shown.texels.width) == screen.size[0]


def test_an_orthographic_view_is_the_same_on_the_graphics_card(screen, ball):
    blender = screen.blender
    blender.import_scan(str(ball))
    blender.run(lambda: assign(bpy.context.region_data, view_perspective="ORTHO"))
    blender.redraw()
    wanted = screen.at_rest()
    use(blender, "GPU")
    assert until(lambda: on_gpu(blender))
    matches(screen, wanted)


def test_the_graphics_card_fills_a_streamed_scan_as_it_arrives(screen, tmp_path):
    # From the side: splats at one depth have no order.
    blender, views = screen.blender, [((x + 0.11, -1.5, 0.23), (x, 0, 0), FOV) for x in (-3, 3, -3)]
    blender.look(*views[0])
    blender.import_scan(str(write_site(tmp_path)))
    use(blender, "GPU")
    pictures = [screen.seen_from(*pose) for pose in views]
    assert on_gpu(blender)
    use(blender, "CPU")
    assert until(lambda: not on_gpu(blender))
    for pose, filled in zip(views, pictures, strict=True):
        blender.look(*pose)
        matches(screen, filled)


def test_automatic_takes_a_fast_card_and_leaves_one_that_turns_slow(screen, ball):
    blender = screen.blender
    blender.run(pretend_a_card, 1e3)
    blender.import_scan(str(ball))
    assert until(lambda: blender.is_final() and on_gpu(blender))
    screen.shows(expected(ball, size=screen.size))
    blender.run(pretend_a_card, 0)
    blender.look(eye := (5, 0, 1), TARGET, FOV)
    assert until(lambda: not on_gpu(blender))
    screen.shows(expected(ball, size=screen.size, eye=eye))
    assert not on_gpu(blender)


@pytest.mark.parametrize("spoil", [break_the_card, lose_the_splats])
def test_automatic_does_not_take_a_faulty_card(screen, ball, spoil):
    blender = screen.blender
    blender.run(pretend_a_card, 1e3)
    blender.run(spoil)
    blender.import_scan(str(ball))
    assert was_tried(blender)
    screen.shows(expected(ball, size=screen.size))
    assert not on_gpu(blender)
    assert not messages(blender)


@pytest.mark.parametrize("device", ["AUTO", "GPU"])
def test_the_processor_takes_over_from_a_card_that_fails_in_use(screen, ball, device):
    blender = screen.blender
    blender.run(pretend_a_card, 1e3)
    use(blender, device)
    blender.import_scan(str(ball))
    assert until(lambda: blender.is_final() and on_gpu(blender))
    blender.run(break_the_card)
    blender.look(eye := (5, 0, 1), TARGET, FOV)
    screen.shows(expected(ball, size=screen.size, eye=eye))
    assert not on_gpu(blender)
    assert any("no shader" in message for message in messages(blender)) == (device == "GPU")
