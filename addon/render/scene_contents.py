"""Find all that a scene may show in any frame, before there is a depsgraph to ask."""

from collections import defaultdict

import bpy

from ..data import scans
from ..sync.instances import is_seen


class SceneContents:
    """The data that a scene holds, instances or has in its background scene, hidden or not."""

    def __init__(self, scene: bpy.types.Scene, uses: dict[bpy.types.ID, list[bpy.types.ID]]) -> None:
        pending: set[bpy.types.ID] = {scene}
        self.data: set[bpy.types.ID] = set()
        while pending:
            self.data |= pending
            pending = {data for user in pending for data in uses[user] if _shows(user, data)} - self.data
        self.objects = [data for data in self.data if isinstance(data, bpy.types.Object)]
        self.materials = [data for data in self.data if isinstance(data, bpy.types.Material)]
        self.scans = [data for data in self.data if isinstance(data, bpy.types.Mesh) and scans.file_of(data)]

    @property
    def has_cg(self) -> bool:
        return any(is_seen(obj) and (obj.modifiers or not scans.file_of(obj.data)) for obj in self.objects)

    @property
    def shadow_catchers(self) -> list[bpy.types.Object]:
        """Those that are not lights, which have the same setting and have it on by default."""
        return [obj for obj in self.objects if obj.is_shadow_catcher and obj.type != "LIGHT"]


def with_scans(scenes: set[bpy.types.Scene]) -> dict[str, SceneContents]:
    """Return the contents of those of some scenes that have any scan, by their names."""
    uses = defaultdict(list)
    for data, users in bpy.data.user_map().items() if scans.meshes() else ():
        for user in users:
            uses[user].append(data)
    found = {scene.name: SceneContents(scene, uses) for scene in scenes}
    return {name: contents for name, contents in found.items() if contents.scans}


def _shows(user: bpy.types.ID, data: bpy.types.ID) -> bool:
    """Say whether a user of some data shows its objects. A scene is shown only as another's background."""
    return not isinstance(data, bpy.types.Scene) or getattr(user, "background_set", None) == data
