import pytest


def link(path, target):
    """Make a symbolic link, or skip the test: Windows lets few accounts make them."""
    try:
        path.symlink_to(target)
    except OSError:
        pytest.skip("this account may not make links")
