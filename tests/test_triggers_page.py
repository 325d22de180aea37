import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs" / "triggers.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def patched(source, diff):
    old, new = (re.sub(r"(?m)^.", "", re.sub(rf"(?m)^\{sign}.*\n", "", diff)) for sign in "+-")
    assert source.count(old) == 1
    return source.replace(old, new)


def test_the_example_raises_a_topic_after_changes_to_two_files(tmp_path):
    """On a copy of the detector, and uncompiled, since compiling it would take a minute."""
    shutil.copytree(ROOT / "detection", tmp_path / "detection")
    search = tmp_path / "detection" / "kernel" / "search"
    trigger, script = blocks("python")
    (search / "rush.py").write_text(trigger)
    for diff in blocks("diff"):
        (search / "triggers.py").write_text(patched((search / "triggers.py").read_text(), diff))

    variables = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert ([done.stdout], done.stderr) == (blocks("text"), "")
