import subprocess
import sys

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
