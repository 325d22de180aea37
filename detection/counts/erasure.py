"""Takes an author out of a board's memory. The words that they used stay counted."""

import numpy as np

from detection.memory import ERASED, Memory
from detection.tables import NONE, used


def erase_user(memory: Memory, key: int) -> None:
    features = used(memory.features)
    for row in np.flatnonzero(features["key"] == key).tolist():
        user = features[row]
        memory.spellings.rows[user["spelling"] : user["spelling"] + user["spelling_length"]] = 0
        for field in ("spelling_length", "today", "hour", "day", "three_days", "month", "flags"):
            user[field] = 0
        user["latest"] = NONE
        for table in (memory.tallies, memory.visits):
            kept = used(table)[used(table)["feature"] != row]
            table.rows[: len(kept)], table.size[0] = kept, len(kept)
        posts = used(memory.posts)
        for number in np.flatnonzero(posts["author"] == row).tolist():
            post = posts[number]
            memory.texts.rows[post["text"] : post["text"] + int(post["lengths"].sum())] = 0
            post["lengths"] = post["weight"] = memory.meanings.rows["vector"][number] = 0
            post["flags"] |= ERASED
