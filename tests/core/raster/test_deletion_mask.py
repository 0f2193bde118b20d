import threading
from dataclasses import replace

import splatlod
from splatlod.lod.deletion_mask import deletion_mask
from splatlod.look import Cleaning

from tests.core.scenes import cloud

FAINT = Cleaning(least_opacity=0.5)


def test_forests_of_the_same_tables_share_a_mask():
    (forest,) = splatlod.build(cloud(0)).forests
    assert deletion_mask(replace(forest, roots=forest.roots[:1]), FAINT) is deletion_mask(forest, FAINT)


def test_a_mask_does_not_wait_for_that_of_another_scan():
    busy, other = (splatlod.build(cloud(seed)).forests[0] for seed in (0, 1))
    deletion_mask(busy, FAINT)  # compiles
    with busy.masks.lock:
        thread = threading.Thread(target=deletion_mask, args=(other, FAINT))
        thread.start()
        thread.join(30)
        assert FAINT in other.masks.finished
