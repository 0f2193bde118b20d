"""Writers that are killed, that run out of room, and that work side by side."""

import os
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
from splatlod.images import exr
from splatlod.runtime import atomic_files
from splatlod.runtime.atomic_files import replacing, scratch_folder, sweep
from splatlod.worker import Worker, WorkerError

KILLED_WRITER = Path(__file__).with_name("killed_writer.py")


@contextmanager
def room_for(size):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "old é.exr").write_text("old")
    return path


@pytest.mark.parametrize(("refusals", "left"), [(2, "new"), (3, "old")])
def test_a_file_that_another_program_holds_is_waited_for_a_while(old, monkeypatch, refusals, left):
    held, replace = [PermissionError(13, "Access is denied")] * refusals, Path.replace

    def replace_unless_held(draft, target):
        if held:
            raise held.pop()
        return replace(draft, target)

    monkeypatch.setattr(atomic_files, "_PAUSES", (0, 0))
    monkeypatch.setattr(Path, "replace", replace_unless_held)
    with nullcontext() if left == "new" else pytest.raises(PermissionError), replacing(old) as draft:
        draft.write_text("new")
    assert old.read_text() == left


def test_the_next_writer_clears_up_after_one_that_was_killed(old):
    subprocess.run([sys.executable, KILLED_WRITER, old], check=False)
    assert (old.read_text(), len(list(old.parent.iterdir())) > 1) == ("old", True)
    with replacing(old) as draft:
        draft.write_text("new")
    assert (old.read_text(), list(old.parent.iterdir())) == ("new", [old])


def test_a_folder_that_is_in_use_is_spared_however_old(tmp_path):
    with scratch_folder(tmp_path) as folder:
        for path in tmp_path.iterdir():
            os.utime(path, (0, 0))
        sweep(tmp_path)
        assert folder.is_dir()
    assert not list(tmp_path.iterdir())


def test_another_machines_draft_is_given_a_day(old, monkeypatch):
    subprocess.run([sys.executable, KILLED_WRITER, old], check=False)
    monkeypatch.setattr(atomic_files, "_MACHINE_PREFIX", ".splatlod-elsewhere")
    sweep(old.parent)
    (lock,) = old.parent.glob("*.lock")
    os.utime(lock, (0, 0))
    sweep(old.parent)
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize("lacking", [5, 10_000])
def test_an_exr_that_does_not_fit_is_an_error(old, lacking):
    channels = {"Z": np.random.default_rng(0).random((65, 64), np.float32)}
    exr.write(whole := old.with_name("whole.exr"), channels)
    with pytest.raises(OSError, match=old.name), room_for(whole.stat().st_size - lacking):
        exr.write(old, channels)
    assert (old.read_text(), {*old.parent.iterdir()}) == ("old", {old, whole})


def test_an_exr_that_has_lost_a_part_is_not_copied(old):
    plane = np.ones((8, 8), np.float32)
    parts = [OpenEXR.Part({"type": OpenEXR.scanlineimage}, {name: plane}, name) for name in "ab"]
    OpenEXR.File(parts).write(str(source := old.with_name("source.exr")))
    os.truncate(source, source.stat().st_size - 5)
    with pytest.raises(OSError, match="cut short"):
        exr.copy_with(source, old, "", {}, "dropped")
    assert old.read_text() == "old"


def test_a_frame_that_does_not_fit_takes_no_room():
    worker = Worker()
    small = worker.share("frame", (100,))
    with pytest.raises(WorkerError, match="temporary folder"), room_for(10**6):
        worker.share("frame", (10**6,))
    assert small.path.stat().st_size == 400
    worker.close()
