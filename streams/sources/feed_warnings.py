"""Warns of what the detector needs and a feed lacks, judged by one page of it."""

from collections.abc import Iterator, Sequence

from detection.records import Post
from streams.formats.dates import read_internet_date
from streams.formats.feed_xml import Entry

# With fewer entries, a missing reply or author may be chance.
LEAST_ENTRIES = 5
# A feed should span this many polls, since an incident brings posts many times as fast as usual.
LEAST_SPAN_INTERVALS = 10


def feed_warnings(entries: Sequence[Entry], posts: Sequence[Post], interval_seconds: float) -> Iterator[str]:
    """`posts` are those of the entries, before they are tidied."""
    if not entries:
        yield "the feed is empty: check that it needs no token or login"
    if len(posts) < LEAST_ENTRIES:
        return
    if not _has_replies(posts):
        yield (
            f"none of the feed's {len(posts)} entries is a reply, and without replies most incidents "
            "are missed: add a feed of all posts or of comments, on the same board"
        )
    if not any(post.title for post in posts):
        yield "the feed has only replies: add the feed of new threads, on the same board"
    if not any(post.text for post in posts):
        yield "the feed has titles but no text: look for one with whole posts"
    if not any(post.author for post in posts):
        yield "the feed names no authors, so one person can pass for a crowd: look for one that does"
    dates = list(filter(None, (read_internet_date(entry.date) for entry in entries)))
    if not dates:
        yield "the feed has no dates, so posts are dated when they are fetched, and give no history"
    elif (span := max(dates) - min(dates)) < LEAST_SPAN_INTERVALS * interval_seconds:
        yield (
            f"the feed holds only {span / 60:.0f} minutes of posts, and will overflow in a busy spell: "
            "ask for a longer one, or lower `interval_seconds`"
        )


def _has_replies(posts: Sequence[Post]) -> bool:
    titles = {post.title for post in posts}
    return (
        "" in titles
        or min(len(titles), len({post.thread_id for post in posts})) < len(posts)
        or any(title.partition(": ")[2] in titles for title in titles)
    )
