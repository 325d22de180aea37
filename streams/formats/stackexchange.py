"""The rows of a Stack Exchange dump's Posts.xml."""

from collections.abc import Mapping

from detection.records import Post
from streams.codec import read_time

QUESTION, ANSWER = "1", "2"


def row_post(row: Mapping[str, str], board: str, site: str) -> Post | None:
    """`site` is the site's address, or empty if it is not known."""
    kind, post_id = row.get("PostTypeId"), row.get("Id", "")
    if kind not in (QUESTION, ANSWER):
        return None
    return Post(
        id=post_id,
        board=board,
        created_at=read_time(row.get("CreationDate", "")),
        text=row.get("Body", ""),
        title=row.get("Title", "") if kind == QUESTION else "",
        thread_id=post_id if kind == QUESTION else row.get("ParentId", ""),
        author=row.get("OwnerUserId") or row.get("OwnerDisplayName", ""),
        url=site and f"{site}/{'q' if kind == QUESTION else 'a'}/{post_id}",
    )
