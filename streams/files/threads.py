"""Threads for formats in which a reply names only what it answers.

They are resolved after sorting, when parents come first, so the order of the files does not matter.
"""

from collections import OrderedDict

from detection.records import Post, Record

REMEMBERED_REPLIES = 300_000
_UNRESOLVED = "\0"


class Threads:
    def __init__(self) -> None:
        self._needed = False
        self._of_reply: OrderedDict[str, str] = OrderedDict()

    def reply_to(self, parent_id: str) -> str:
        """A stand-in thread id, until `resolve`."""
        self._needed = True
        return _UNRESOLVED + parent_id

    def resolve(self, records: list[Record]) -> None:
        for post in records if self._needed else ():
            if isinstance(post, Post) and post.thread_id.startswith(_UNRESOLVED):
                parent_id = post.thread_id.removeprefix(_UNRESOLVED)
                post.thread_id = self._of_reply[post.id] = self._of_reply.get(parent_id, parent_id)
                if len(self._of_reply) > REMEMBERED_REPLIES:
                    self._of_reply.popitem(last=False)
