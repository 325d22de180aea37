"""Which of a Discourse's categories are read, and onto which boards.

A key sees private categories, so a post is read only if its category is known to be public, or is named.
A key's scopes may forbid the routes that say which are private. Then whatever shows without a key is public.
"""

from collections.abc import Iterable
from http import HTTPStatus

from msgspec import Struct

from streams.http import Query, RequestError
from streams.sources.client import AccessDenied
from streams.sources.discourse_api import DiscourseApi
from streams.sources.settings import SourceSettings

MAX_DEPTH = 3
_NEEDS_SCOPE = "the key may not ask which categories are private: use one that also has `categories: show`"


class Category(Struct):
    id: int
    name: str
    slug: str
    parent_category_id: int | None = None
    # Private unless the site says otherwise.
    read_restricted: bool = True


class _Listing(Struct):
    """What any of the routes returns."""

    categories: list[Category] = []
    category: Category | None = None
    lazy_load_categories: bool = False


class Categories:
    def __init__(self, api: DiscourseApi, settings: SourceSettings, board: str) -> None:
        self.warnings: list[str] = []
        self._api = api
        self._settings = settings
        self._board = board
        self._are_needed = bool(api.has_key or api.category or settings.board_per_category)
        self._are_checked = False
        # The category that the address names.
        self._top_id: int | None = None
        # The routes that the key may not use, and whether the forum refuses requests without a key.
        self._forbidden: set[str] = set()
        self._needs_login = False
        self._site: _Listing | None = None
        self._known: dict[int, Category] = {}
        self._asked: set[int] = set()

    def clear_cache(self) -> None:
        """A category may become private at any time, so each poll asks anew."""
        self._site, self._known, self._asked = None, {}, set()

    async def check_settings(self, ids: set[int | None]) -> None:
        """Checks, once, that the configured categories can be read. `ids` are those of the latest posts."""
        if self._are_checked or not self._are_needed:
            return
        await self.look_up(ids | {self._api.category.id if self._api.category else None})
        await self._list()
        if address := self._api.category:
            found = await self._named(address.slugs) if address.id is None else self._known.get(address.id)
            if not found:
                raise RequestError(
                    "it shows no such category: check the address. "
                    "A private one needs `api_key_env` and `private_categories`"
                )
            if not self._may_read(found):
                raise RequestError(f"the category is private: add {found.slug!r} to `private_categories`")
            self._top_id = found.id
        for name in self._settings.private_categories:
            if not await self._named(name):
                await self._report_missing(name)
        self._are_checked = True

    async def look_up(self, ids: Iterable[int | None]) -> None:
        """Fetches these categories and their ancestors."""
        wanted = {id for id in ids if id is not None and self._are_needed}
        for _ in range(MAX_DEPTH):
            if not wanted:
                return
            await self._list()
            if missing := sorted(wanted - self._known.keys() - self._asked):
                await self._find(missing)
            known = (self._known[id] for id in wanted & self._known.keys())
            wanted = {category.parent_category_id for category in known if category.parent_category_id}

    def is_undescribed(self, id: int | None) -> bool:
        """Whether the forum was asked for this category and gave nothing, so its posts have no board."""
        return id in self._asked and id not in self._known and "show" not in self._forbidden

    def board_of(self, id: int | None, names: dict[int, str]) -> str | None:
        """None if the category is not read. `names` keeps each board's name stable, and gains new ones."""
        if not self._are_needed:
            return self._board
        if not (category := self._known.get(id or 0)) or not self._may_read(category):
            return None
        if address := self._api.category:
            ancestry = self._ancestry(category) if address.has_subcategories else [category]
            if all(its.id != self._top_id for its in ancestry):
                return None
        is_apart = self._is_private(category) or self._settings.board_per_category
        if not is_apart or category.id == self._top_id:
            return self._board
        if category.id not in names:
            names[category.id] = self._free_name(category, set(names.values()))
        return f"{self._board}/{names[category.id]}"

    def _free_name(self, category: Category, taken: set[str]) -> str:
        """Subcategories of different parents may share a slug, with each other and with a parent."""
        slug, path = category.slug or str(category.id), self._path(category)
        is_shared = any(other.slug == slug and other.id != category.id for other in self._known.values())
        choices = [path] if is_shared else [slug, path]
        return next((name for name in choices if name not in taken), f"{path}/{category.id}")

    def _ancestry(self, category: Category) -> list[Category]:
        """Its ancestors from the top, and itself."""
        ancestry = [category]
        while len(ancestry) < MAX_DEPTH and (parent := self._known.get(ancestry[0].parent_category_id or 0)):
            ancestry.insert(0, parent)
        return ancestry

    def _path(self, category: Category) -> str:
        return "/".join(its.slug or str(its.id) for its in self._ancestry(category))

    def _is_private(self, category: Category) -> bool:
        return category.read_restricted and self._api.has_key

    def _may_read(self, category: Category) -> bool:
        names = self._settings.private_categories
        return not self._is_private(category) or any(self._has_name(category, name) for name in names)

    def _has_name(self, category: Category, name: str) -> bool:
        return name.casefold() in map(str.casefold, (category.name, category.slug, self._path(category)))

    async def _named(self, name: str) -> Category | None:
        def best() -> Category | None:
            named = (category for category in self._known.values() if self._has_name(category, name))
            return min(named, key=lambda category: self._path(category) != name, default=None)

        if not best():
            await self._ask("find", "categories/find.json", {"slug_path": name.lower()})
        return best()

    async def _report_missing(self, name: str) -> None:
        if not ((await self._list()).lazy_load_categories or "site" in self._forbidden):
            raise RequestError(f"this key sees no category {name!r}: mend `private_categories`")
        if self._known:
            await self._ask("show", f"c/{min(self._known)}/show.json")
        if "show" in self._forbidden:
            raise self._missing_scope()
        self.warnings.append(f"no category {name!r} has shown yet: check `private_categories` for a slip")

    async def _list(self) -> _Listing:
        """A site that loads categories lazily lists few or none."""
        if self._site is None:
            self._site = await self._ask("site", "site.json")
        return self._site

    async def _find(self, ids: list[int]) -> None:
        await self._ask("find", "categories/find.json", [("ids[]", id) for id in ids])
        for id in ids:
            if id not in self._known:
                await self._ask("show", f"c/{id}/show.json")
        needs_scope = self._needs_login or self._settings.private_categories
        if needs_scope and "show" in self._forbidden and not self._known.keys() >= set(ids):
            raise self._missing_scope()
        self._asked.update(ids)

    async def _ask(self, route: str, path: str, query: Query | None = None) -> _Listing:
        """With the key if it may, and else as a visitor. A refusal is an empty listing."""
        with_key = self._api.has_key and route not in self._forbidden
        try:
            listing = await self._api.get(path, _Listing, query, with_key=with_key)
        except RequestError as error:
            if not error.is_refusal:
                raise
            if with_key and error.status == HTTPStatus.FORBIDDEN:
                self._forbidden.add(route)
                return await self._ask(route, path, query)
            self._needs_login |= isinstance(error, AccessDenied)
            return _Listing()
        self._known |= {its.id: its for its in (*listing.categories, listing.category) if its}
        return listing

    def _missing_scope(self) -> RequestError:
        # The next poll tries the key again.
        self._forbidden.clear()
        self.clear_cache()
        return RequestError(_NEEDS_SCOPE)
