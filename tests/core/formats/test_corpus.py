import subprocess
import sys

import splatlod


def test_every_file_of_the_corpus(shared):
    result = subprocess.run([sys.executable, shared / "corpus" / "check.py"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_our_sog_of_a_real_scan_is_within_a_tenth_of_the_size_of_the_published_one(shared, tmp_path):
    original = shared / "scans" / "leica-brush.sog"
    splatlod.write(splatlod.read(original.with_suffix(".ply")), tmp_path / "a.sog")
    assert (tmp_path / "a.sog").stat().st_size < 1.1 * original.stat().st_size
