"""Names for what a format leaves unnamed."""

import re
from hashlib import blake2b

_HOST = re.compile(r"(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24}")
_ADDRESS = re.compile(r"https?://(?:[^/?#]*@)?([^/?#]*)([^?#]*)")
_TOKEN = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[a-z]{0,19}\d)[a-z0-9]{20,}", re.IGNORECASE
)


def digest(*parts: object) -> str:
    """An id that is the same whenever the same post is read."""
    return blake2b(repr(parts).encode(), digest_size=10).hexdigest()


def without_tokens(path: str) -> str:
    """A private feed may have its secret in its path."""
    return _TOKEN.sub(lambda token: f"~{digest(token[0])[:6]}", path)


def site_named(board: str) -> str:
    """The address of the site that a board is named after, or an empty string."""
    return f"https://{board}" if _HOST.fullmatch(board) else ""


def board_at(url: str) -> str:
    """The board for a forum's or a feed's address: its host and path, or the subreddit."""
    match = _ADDRESS.match(url)
    host, path = (match[1].lower(), match[2]) if match else ("", "")
    if f".{host}".endswith(".reddit.com") and path.startswith("/r/"):
        return f"r/{path.split('/')[2].removesuffix('.rss')}"
    return host.removeprefix("www.") + without_tokens(path.rstrip("/"))
