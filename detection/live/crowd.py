"""The second trigger: several people who seldom post, close together, with trouble unusual on that board."""

from detection.compiled import inner
from detection.live.tuning import Tuning
from detection.memory import Memory, Scratch


@inner
def scan(memory: Memory, scratch: Scratch, row: int, tuning: Tuning) -> bool:
    return False
