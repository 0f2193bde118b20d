"""Write the index that makes a folder of zips an extension repository, from which Blender installs and updates."""

import json
import re
import tomllib
import zipfile
from pathlib import Path
from typing import Any

from . import project
from .wheels import sha256_of


def write_index(folder: Path) -> Path:
    """List this version's zips in the folder's index.json, and return its path."""
    entries = [_entry(path) for path in sorted(folder.glob(f"*-{project()['version']}-*.zip"))]
    index = folder / "index.json"
    index.write_text(json.dumps({"version": "v1", "blocklist": [], "data": entries}, indent=2) + "\n", "utf-8")
    return index


def _entry(path: Path) -> dict[str, Any]:
    """Return a zip's manifest, with the Pythons of its wheels in their place, and how to download it."""
    with zipfile.ZipFile(path) as archive:
        manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
    minors = {int(minor) for wheel in manifest.pop("wheels") for minor in re.findall(r"-cp3(\d+)-cp3", wheel)}
    return manifest | {
        "python_versions": [f"3.{minor}" for minor in sorted(minors)],
        "archive_url": f"./{path.name}",
        "archive_size": path.stat().st_size,
        "archive_hash": f"sha256:{sha256_of(path)}",
    }
