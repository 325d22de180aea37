"""Tells compiled code the signatures of the growing topics."""

from detection.compiled import compiled
from detection.memory import Memory
from detection.tables import NONE, append, find
from detection.topics.vectors import Packed


@compiled
def pin(memory: Memory, topic: int, signature: Packed) -> None:
    for place in range(len(signature.keys)):
        feature = find(memory.features, signature.keys[place])
        if feature != NONE:
            row = memory.pins.rows[append(memory.pins)]
            row.feature, row.weight, row.topic = feature, signature.weights[place], topic
