"""Lemmy's posts and comments, as version 3 of its API lists them."""

from msgspec import Struct

from detection.records import Post
from streams.codec import read_time


class _Person(Struct, gc=False):
    name: str
    actor_id: str = ""
    local: bool = True

    @property
    def handle(self) -> str:
        """People of other instances may have the same name."""
        return self.name if self.local else f"{self.name}@{self.actor_id.partition('//')[2].split('/')[0]}"


class _Writing(Struct, gc=False):
    id: int
    ap_id: str
    published: str
    name: str = ""
    body: str | None = None
    content: str = ""
    deleted: bool = False
    removed: bool = False
    featured_community: bool = False
    featured_local: bool = False

    @property
    def unique_id(self) -> str:
        """With the date, since an instance that is restored from a backup gives out its addresses again."""
        return f"{self.ap_id}#{read_time(self.published):.3f}"


class Item(Struct, gc=False):
    """A post, or a comment with the post that it is under."""

    creator: _Person
    post: _Writing
    comment: _Writing | None = None

    @property
    def is_pinned(self) -> bool:
        return not self.comment and (self.post.featured_community or self.post.featured_local)

    @property
    def writing(self) -> _Writing:
        return self.comment or self.post

    def to_post(self, board: str, site: str) -> Post | None:
        writing = self.writing
        if writing.deleted or writing.removed:
            return None
        return Post(
            id=writing.unique_id,
            board=board,
            created_at=read_time(writing.published),
            text=writing.content or writing.body or "",
            title=writing.name,
            thread_id=self.post.unique_id,
            author=self.creator.handle,
            url=f"{site}/{'comment' if self.comment else 'post'}/{writing.id}",
        )
