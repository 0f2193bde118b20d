"""What the zips need beyond themselves, and their repository, judged by Blender's own code."""

import inspect
import json
import shutil
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import pefile
import pytest

from tools import package, repository
from tools.wheels import PYTHONS, locked_wheels

if TYPE_CHECKING:
    import bpy
    from _bpy_internal.extensions import wheel_manager
    from bl_pkg.cli import blender_ext

    from addon.data import dll_folders

IN_WINDOWS = "api-ms-win-", "kernel32", "ntdll", "advapi32", "user32", "gdi32", "psapi"
IN_BLENDER_CRT = "msvcp140.dll", "vcruntime140.dll", "vcruntime140_1.dll"
NEVER_LOADED = "omppool", "tbbpool"  # Numba's own threads, which the kernels do not use


def install_wheels(wheels, site_packages):
    """Unpack wheels as this Blender does. Later versions take more arguments."""
    arguments = {"local_dir": str(site_packages.parent), "local_dir_site_packages": str(site_packages)}
    arguments |= {"wheel_list": [("splat_lod", list(map(str, wheels)))], "debug": False}
    wheel_manager.apply_action(
        **{name: arguments.get(name, print) for name in inspect.signature(wheel_manager.apply_action).parameters}
    )


def imports_of(binary):
    with pefile.PE(binary, fast_load=True) as image:
        image.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]])
        return [entry.dll.decode().lower() for entry in image.DIRECTORY_ENTRY_IMPORT]


def unresolved(site_packages, folders, python):
    """Return the DLLs that a binary imports, and that lie neither beside it nor in a folder that is searched."""
    binaries = [path for path in site_packages.rglob("*") if path.suffix in (".pyd", ".dll")]
    assert len(binaries) > 20
    loaded = *IN_WINDOWS, "python3.dll", f"python{python.replace('.', '')}.dll"
    missing = set()
    for binary in [binary for binary in binaries if not binary.name.startswith(NEVER_LOADED)]:
        own = site_packages / f"{binary.relative_to(site_packages).parts[0]}.libs"  # which its package adds
        found = {path.name.lower() for folder in (binary.parent, own, *folders) for path in folder.glob("*.dll")}
        missing |= {name for name in imports_of(binary) if name not in found and not name.startswith(loaded)}
    return missing


@pytest.mark.parametrize("python", PYTHONS)
def test_every_dll_of_the_windows_zip_is_found_where_blender_installs_it(headless, tmp_path, python):
    site_packages, program = tmp_path / "local" / "site-packages", tmp_path / "Blender"
    (program / "blender.crt").mkdir(parents=True)
    for name in IN_BLENDER_CRT:
        (program / "blender.crt" / name).touch()
    headless.run(install_wheels, locked_wheels("windows-x64", python), site_packages)
    folders = headless.run(lambda: list(map(str, dll_folders.folders(program, site_packages))))
    assert unresolved(site_packages, list(map(Path, folders)), python) == set()
    assert "msvcp140.dll" in unresolved(site_packages, [], python)
    shutil.rmtree(site_packages)  # 200 MB


def test_the_index_is_the_one_that_blender_writes(headless, tmp_path, monkeypatch):
    def empty_wheels(platform, python):
        zipfile.ZipFile(wheel := tmp_path / f"numba-1.0-{'cp{0}-cp{0}'.format(python.replace('.', ''))}-any.whl", "w")
        return [wheel]

    monkeypatch.setattr(package, "locked_wheels", empty_wheels)
    monkeypatch.setattr(package, "library_wheel", lambda _: empty_wheels("", "3.11")[0])
    folder = tmp_path / "dist"
    for platform in "windows-x64", "macos-arm64":
        package.package(platform, folder=folder)
    ours = json.loads(repository.write_index(folder).read_text())
    (folder / "index.json").unlink()
    headless.run(lambda: blender_ext.main(["server-generate", "--repo-dir", str(folder)], False))
    theirs = json.loads((folder / "index.json").read_text())
    theirs["data"].sort(key=lambda entry: entry["archive_url"])
    for entry in ours["data"]:
        assert entry["python_versions"] == [*PYTHONS]
        if headless.run(lambda: bpy.app.version < (4, 3)):
            del entry["python_versions"]
    assert len(ours["data"]) == 2
    assert ours == {key: theirs[key] for key in ("version", "blocklist", "data")}  # 5.3 adds one for asset libraries
