"""Reads drills: invented incidents and false alarms, each with what a moderator would expect.

A drill is a line `## name | language | alerts expected | by which post`, then a line
`minute | author | thread | title | text` for each post. Thread `-` is none, and `old` is an old one.
"""

from pathlib import Path
from typing import NamedTuple

from detection.records import Post


class Drill(NamedTuple):
    name: str
    language: str
    alerts: int
    by_post: int
    # Their times are seconds from the start of the drill, and they name no board.
    posts: list[Post]


def read_drills(path: Path) -> list[Drill]:
    drills: list[Drill] = []
    for line in filter(None, path.read_text(encoding="utf-8").splitlines()):
        fields = [field.strip() for field in line.removeprefix("##").split("|")]
        if line.startswith("##"):
            drills.append(Drill(fields[0], fields[1], int(fields[2]), int(fields[3]), []))
        else:
            minute, author, thread, title, text = fields
            posts = drills[-1].posts
            posts.append(
                Post(f"drill-{len(posts)}", "", 60 * float(minute), text, title, thread.strip("-"), author)
            )
    return drills
