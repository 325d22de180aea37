"""A row of a table, or a flat JSON object, whose columns have the usual names."""

import re
from collections.abc import Mapping, Sequence

from detection.errors import BurstwatchError
from detection.records import Post
from streams.formats import reddit
from streams.formats.dates import DateStyle, read_date
from streams.formats.names import digest

DEFAULT_BOARD = "forum"
# For each field, the best name first. Case, spaces and punctuation do not count.
USUAL_NAMES = {
    "id": "post_id comment_id message_id id guid",
    "board": "board subreddit forum board_name forum_name category channel community board_id forum_id",
    "created_at": "created_at created_utc created creation_date created_date date_created created_time "
    "created_on timestamp posted_at post_date post_time posted published_at published pub_date datetime "
    "date time",
    "text": "text body selftext content message post_text post_content comment_text comment_body comment "
    "raw cooked post description",
    "title": "title subject topic_title thread_title post_title post_subject headline",
    "thread_id": "thread_id topic_id link_id discussion_id conversation_id submission_id thread topic",
    "author": "author username author_name user poster screen_name by from author_id user_id poster_id",
    "url": "permalink url post_url link",
}
# What databases, R and pandas write for a missing value.
BLANKS = reddit.PLACEHOLDERS | {"nan", "Nan", "NaN", "NA", "N/A", "#N/A", "null", "NULL", "None", "\\N"}

_ROUNDED_BY_A_SPREADSHEET = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)


class MissingColumn(BurstwatchError):
    pass


def find_columns(header: Sequence[str], chosen: Mapping[str, str]) -> dict[str, int]:
    """The place of each field that the header has."""
    places = _by_plain_name(header)
    found = {
        field: header.index(name) if name in header else places[_plain(name)]
        for field, name in chosen.items()
        if _plain(name) in places
    }
    free = {name: place for name, place in places.items() if place not in found.values()}
    # Beside `comment_id`, a `post_id` is the thread.
    if {"commentid", "postid"} <= free.keys():
        free.setdefault("submissionid", free.pop("postid"))
    for field, names in _USUAL.items():
        if field not in chosen and (usual := [free[name] for name in names if name in free]):
            found[field] = usual[0]
    return found


class Columns:
    """Which column holds each field of a post. `chosen` maps fields to names and overrides the usual."""

    def __init__(self, header: Sequence[str], chosen: Mapping[str, str], dates: DateStyle) -> None:
        places = _by_plain_name(header)
        self._dates = dates
        self._places = find_columns(header, chosen)
        taken = {self._places.get(field) for field in chosen}
        free = {name: place for name, place in places.items() if place not in taken}
        self._clock = free.get("time") if self._places.get("created_at") == places.get("date") else None
        # An export of both submissions and comments has a text column for each.
        self._selftext = None if "text" in chosen else free.get("selftext")
        self._is_reddit = "subreddit" in places and self._places.get("board") == places["subreddit"]
        self._refuse_if_incomplete(header, chosen)

    def _refuse_if_incomplete(self, header: Sequence[str], chosen: Mapping[str, str]) -> None:
        among = f"among {[name[:40] for name in header[:30]]}"
        for field, name in chosen.items():
            if field not in self._places:
                raise MissingColumn(f"no column {name!r} {among}")
        if "created_at" not in self._places:
            raise MissingColumn(f"no date column {among}: name it with --column created_at=NAME")
        if "text" not in self._places and "title" not in self._places:
            raise MissingColumn(f"no text column {among}: name it with --column text=NAME")

    def post(self, row: Sequence[str]) -> Post:
        cells = dict.fromkeys(USUAL_NAMES, "") | {field: _cell(row[at]) for field, at in self._places.items()}
        if self._selftext is not None:
            cells["text"] = cells["text"] or _cell(row[self._selftext])
        date = cells["created_at"]
        if self._clock is not None and ":" not in date:
            date = f"{date} {row[self._clock].strip()}".strip()
        created_at = read_date(date, self._dates)
        text, title, thread_id = cells["text"], cells["title"], _id(cells["thread_id"])
        author = _whole(cells["author"])
        post_id = _id(cells["id"]) or digest(created_at, author, thread_id, title, text)
        board = row[self._places["board"]].strip() if "board" in self._places else ""
        if self._is_reddit and board:
            return reddit.Item(
                post_id, board, created_at, author, title or None, None, text, thread_id
            ).post()
        thread_id = thread_id or (post_id if title else "")
        return Post(post_id, board or DEFAULT_BOARD, created_at, text, title, thread_id, author, cells["url"])


def _by_plain_name(header: Sequence[str]) -> dict[str, int]:
    return {_plain(name): place for place, name in reversed(list(enumerate(header)))}


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _cell(value: str) -> str:
    value = value.strip()
    return "" if value in BLANKS else value


def _id(value: str) -> str:
    """A spreadsheet rounds long ids into duplicates."""
    return "" if _ROUNDED_BY_A_SPREADSHEET.fullmatch(value) else _whole(value)


def _whole(value: str) -> str:
    """pandas writes 17 as 17.0 in a column with blanks."""
    return value[:-2] if value.endswith(".0") and value[:-2].lstrip("-").isdecimal() else value


_USUAL = {field: [_plain(name) for name in names.split()] for field, names in USUAL_NAMES.items()}
