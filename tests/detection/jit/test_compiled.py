import ctypes
import os
import subprocess
import sys
from pathlib import Path

AFTER_WARM_UP = """
from numba.core.dispatcher import Dispatcher
from burstwatch.demo.stories import forum
from detection.detector import Detector, warm_up
from detection.settings import BoardSettings

warm_up()
Dispatcher.compile = lambda self, _: exit(f"warm_up left out {self.py_func.__name__}")
detector = Detector(lambda _: BoardSettings())
assert detector.process(list(forum(1e9, 1e9 + 86400))).topics
"""


def test_after_warming_up_no_batch_waits_for_the_compiler():
    result = subprocess.run([sys.executable, "-c", AFTER_WARM_UP], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


ADDER = """
from detection.jit.compiled import compiled

@compiled
def add(one, other):
    return one + other

print(add(1, 2), len(add._numba_type_.dispatcher.stats.cache_hits))
"""


def without_roots_right_to_write():
    pr_capbset_drop, cap_dac_override = 24, 1
    if os.geteuid() == 0:
        ctypes.CDLL(None).prctl(pr_capbset_drop, cap_dac_override)


def test_a_read_only_cache_is_used_if_it_is_warm_and_named_if_it_is_cold(tmp_path):
    def run(folder, is_read_only):
        folder.mkdir(exist_ok=True)
        for path in [folder, *folder.iterdir()] if is_read_only else ():
            path.chmod(0o555)
        variables = os.environ | {"NUMBA_CACHE_DIR": str(folder), "PYTHONPATH": str(Path.cwd())}
        result = subprocess.run(
            [sys.executable, tmp_path / "adder.py"],
            env=variables,
            capture_output=True,
            text=True,
            preexec_fn=without_roots_right_to_write,
        )
        return result.stdout, result.stderr.partition(". ")[0]

    (tmp_path / "adder.py").write_text(ADDER)
    warm, cold = tmp_path / "warm", tmp_path / "cold"
    assert run(warm, is_read_only=False) == ("3 0\n", "")
    assert run(warm, is_read_only=True) == ("3 1\n", "")
    complaint = f"cannot keep the compiled detector in {cold}"
    assert run(cold, is_read_only=True) == ("3 0\n", complaint)
