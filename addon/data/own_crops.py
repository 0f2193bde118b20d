"""Give a duplicate of a scan crops of its own."""

import bpy

from . import edit_settings, scans


def give(duplicate: bpy.types.Mesh) -> None:
    """Copy each crop that is a child of the scan that a mesh was duplicated from."""
    crops = [crop for crop in edit_settings.of(duplicate).crops if crop.object and crop.object.parent]
    shared = [crop for crop in crops if crop.object.parent.data != duplicate]
    for owner in scans.users_of(duplicate)[:1] if shared else ():
        for crop in shared:
            if scans.is_same(crop.object.parent.data, duplicate) and crop.object.users_collection:
                empty = crop.object.copy()
                empty.name, empty.parent = f"{owner.name} crop", owner
                empty.matrix_parent_inverse = crop.object.matrix_parent_inverse  # which a new parent has cleared
                scans.link_beside(owner, empty)
                crop.object = empty
