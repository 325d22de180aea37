"""What a Discourse address names, and the requests to its forum."""

import re
from http import HTTPStatus
from typing import Any

from msgspec import Struct
from yarl import URL

from streams.http import Client, Decoded, Query, RequestError
from streams.sources.settings import SourceSettings

_FRONT_PAGE = re.compile(r"(?:/(?:posts\.json|latest(?:\.rss)?|categories|top|new|hot))?/*$")
_CATEGORY = re.compile(
    r"/c/(?P<slugs>.*?)(?:(?:^|(?<=/))(?P<id>\d{1,9}))?(?P<alone>/none)?(?:/l/[\w/]+)?(?:\.rss|\.json)?/*$"
)


class CategoryAddress(Struct):
    # Older addresses have only the slugs, as in "parent/child".
    id: int | None
    slugs: str
    has_subcategories: bool


class _Page(Struct):
    latest_posts: list[Any]


class DiscourseApi:
    def __init__(self, client: Client, settings: SourceSettings) -> None:
        url = URL(settings.url)
        self.category = None
        if match := _CATEGORY.search(url.path):
            self.category = CategoryAddress(int(match["id"] or 0) or None, match["slugs"], not match["alone"])
        root = url.with_path(url.path[: match.start()] if match else _FRONT_PAGE.sub("", url.path))
        self.site = str(root.with_user(None)).rstrip("/")
        key = settings.key()
        self.has_key = bool(key)
        self._client = client
        self._root = str(root).rstrip("/")
        self._headers = {"Api-Key": key, "Api-Username": settings.api_username} if key else {}

    async def get(
        self, path: str, shape: type[Decoded], query: Query | None = None, *, with_key: bool = True
    ) -> Decoded:
        headers = self._headers if with_key else None
        return await self._client.get_json(f"{self._root}/{path}", shape, query, headers)

    async def latest(self, before: int | None = None) -> list[Any]:
        try:
            return (await self.get("posts.json", _Page, {"before": before} if before else None)).latest_posts
        except RequestError as error:
            if self.has_key and error.status == HTTPStatus.FORBIDDEN:
                raise RequestError(
                    "the forum refuses the key: check it, `api_username`, and its scope `posts: list`",
                    error.status,
                ) from None
            raise
