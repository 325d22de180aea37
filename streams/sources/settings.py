"""One entry of `[[sources]]` in burstwatch.toml."""

import os
from typing import Annotated, Literal
from urllib.parse import parse_qs, urlsplit

from msgspec import Meta, Struct

from detection.errors import BurstwatchError
from streams.formats.names import board_at, digest, without_tokens

Kind = Literal["discourse", "lemmy", "hackernews", "feed"]
Name = Annotated[str, Meta(min_length=1, max_length=200)]

HACKER_NEWS_API = "https://hacker-news.firebaseio.com/v0"
HACKER_NEWS_SEARCH = "https://hn.algolia.com/api/v1"
HACKER_NEWS_NAMES = ("hn", "hackernews", "news.ycombinator.com", "hacker-news.firebaseio.com/v0")


class SourceSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`url` and `api_key` may be secret: show `name` instead."""

    url: str
    kind: Kind | None = None
    board: Name | None = None
    interval_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 60.0
    timeout_seconds: Annotated[float, Meta(gt=0, le=600)] = 30.0
    history_days: Annotated[float, Meta(ge=0, le=365)] = 30.0
    user_agent: Annotated[str, Meta(pattern=r"^[ -~]{1,300}\Z")] | None = None
    # Discourse.
    api_key: Name | None = None
    api_key_env: Name | None = None
    api_username: Name = "system"
    private_categories: tuple[Name, ...] = ()
    board_per_category: bool = False
    # Hacker News: where history comes from, if `url` is not the real site's.
    search_url: str | None = None

    def __post_init__(self) -> None:
        if not (self.is_hacker_news or is_web_address(self.url)):
            raise ValueError("`url` must be `hn` or an address that starts with https:// or http://")
        if self.search_url is not None and not (self.kind == "hackernews" or self.is_hacker_news):
            raise ValueError('`search_url` needs `kind = "hackernews"`')
        if self.search_url is not None and not is_web_address(self.search_url):
            raise ValueError("`search_url` must start with https:// or http://")
        if self.is_hacker_news and self.kind not in (None, "hackernews"):
            raise ValueError('Hacker News is of `kind = "hackernews"`')
        if self._asks_for_discourse and self.known_kind != "discourse":
            raise ValueError("`api_key` and the category settings are for Discourse only")
        if self.private_categories and not (self.api_key or self.api_key_env):
            raise ValueError("`private_categories` needs `api_key` or `api_key_env`")

    def __repr__(self) -> str:
        return f"SourceSettings({self.name})"

    @property
    def is_hacker_news(self) -> bool:
        return (board_at(self.url) or self.url) in HACKER_NEWS_NAMES

    @property
    def is_reddit(self) -> bool:
        return f".{urlsplit(self.url).hostname}".endswith(".reddit.com")

    @property
    def is_anonymous_reddit(self) -> bool:
        """Its address holds no user's token."""
        return self.is_reddit and "feed" not in parse_qs(urlsplit(self.url).query)

    @property
    def _asks_for_discourse(self) -> bool:
        return bool(self.api_key or self.api_key_env or self.private_categories or self.board_per_category)

    @property
    def known_kind(self) -> Kind | None:
        """None if only the site can tell."""
        if self.is_hacker_news:
            return "hackernews"
        return self.kind or ("discourse" if self._asks_for_discourse else None)

    @property
    def name(self) -> str:
        """Names the source in logs, metrics and the store. It leaves out passwords, tokens and the query."""
        if self.is_hacker_news:
            return "hackernews"
        parts = urlsplit(self.url)
        address = parts.netloc.rpartition("@")[2].lower() + without_tokens(parts.path.rstrip("/"))
        return f"{address}~{digest(parts.query)[:6]}" if parts.query else address

    def key(self) -> str | None:
        if self.api_key_env is None:
            return self.api_key
        if not os.environ.get(self.api_key_env, "").strip():
            raise BurstwatchError(f"{self.name}: the variable that `api_key_env` names is not set")
        return os.environ[self.api_key_env].strip()


def is_source(argument: str) -> bool:
    """Whether a command's argument names a live source rather than a file."""
    return argument in ("hn", "hackernews") or argument.startswith(("http://", "https://"))


def source_at(url: str) -> SourceSettings:
    """The default settings for an address, or for `hn`."""
    try:
        return SourceSettings(url=url)
    except ValueError as error:
        raise BurstwatchError(f"not a source: {error}") from None


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return url.startswith(("http://", "https://")) and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
