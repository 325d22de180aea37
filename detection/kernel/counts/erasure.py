"""Takes an author out of a board's memory. The words that they used stay counted."""

import numpy as np

from detection.jit.tables import NONE, used
from detection.kernel.memory import ERASED, IS_USER, OPENS, Memory


def erase_user(memory: Memory, key: int) -> bool:
    """Says whether there was such a user."""
    features = used(memory.features)
    rows = np.flatnonzero((features["key"] == key) & (features["flags"] & IS_USER > 0)).tolist()
    for row in rows:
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
            # Otherwise the words of their title would come back as a topic's terms.
            post["token_count"] = 0
            if post["flags"] & OPENS:
                memory.threads.rows[post["thread"]]["signature_length"] = 0
    return bool(rows)
