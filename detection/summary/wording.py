"""A summary in English, as an outline that the terminal, the report and the digest each lay out.

All of its text may hold strangers' words, so each of them must make it safe in its own way.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import NamedTuple, Protocol, TypeVar
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from detection.incidents.grouping import grouped
from detection.messages import Event
from detection.summary.model import BoardSummary, Thread, Waiting, is_dismissed, is_incident, is_ongoing

_EXCERPT_LENGTH = 110


class HasTerm(Protocol):
    term: str


Use = TypeVar("Use", bound=HasTerm)


class Entry(NamedTuple):
    text: str
    detail: str = ""
    url: str | None = None
    # An incident's state, or a followed word.
    label: str = ""
    is_urgent: bool = False
    quotation: str = ""
    topic_id: str = ""


class Section(NamedTuple):
    title: str
    entries: list[Entry]
    left_out: int = 0


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def dates(summary: BoardSummary) -> str:
    since, until = (
        moment.astimezone(ZoneInfo(summary.timezone)) for moment in (summary.since, summary.until)
    )
    first, last = summary.days[0].day, summary.days[-1].day
    from_time, to_time = (
        f", {since:%H:%M}" * (since.time() != time()),
        f", {until:%H:%M}" * (until.date() == last),
    )
    end = f"{last:%a} {last.day} {last:%b %Y}{to_time}"
    return end if first == last and not from_time else f"{_day(since, summary)}{from_time} to {end}"


def overview(summaries: Sequence[BoardSummary]) -> str:
    """Of several boards, in one line."""
    posts = counted(sum(summary.post_count for summary in summaries), "post")
    return f"{posts} on {counted(len(summaries), 'board')}. {_news(summaries)}"


def gist(summary: BoardSummary) -> str:
    """Of one board, in one line."""
    return f"{volume(summary)}. {_news([summary])}"


def volume(summary: BoardSummary) -> str:
    count, usual = summary.post_count, summary.usual_post_count
    posts = counted(count, "post") if count else "No posts"
    if summary.is_partial and summary.known_since:
        if summary.known_since >= summary.until:
            return f"No posts are kept from before {_day(summary.known_since, summary)}"
        return f"{posts}, with none kept from before {_day(summary.known_since, summary)}"
    last = (
        f"; the last was on {_day(summary.last_post_at, summary)}"
        if summary.last_post_at and not count
        else ""
    )
    if usual is None:
        return posts + last
    change = {"high": "far more than the usual", "low": "far fewer than the usual", "usual": "usually"}
    return f"{posts}, {change[summary.volume]} {usual:,.0f}{last}"


def _incidents(summaries: Sequence[BoardSummary]) -> list[list[Event]]:
    """The topics of each incident, which may be on several boards. False alarms are left out."""
    topics = [topic for summary in summaries for topic in summary.incidents]
    groups = grouped(topics) + [[topic] for topic in topics if not topic.incident]
    return [group for group in groups if not all(map(is_dismissed, group))]


def _news(summaries: Sequence[BoardSummary]) -> str:
    incidents = _incidents(summaries)
    ongoing = sum(any(map(is_ongoing, topics)) for topics in incidents)
    state = f" ({'' if ongoing == len(incidents) else f'{ongoing} '}still open)" if ongoing else ""
    topics = [topic.started_at >= its.since for its in summaries for topic in its.other_topics]
    mentions = sum(len(summary.mentions) for summary in summaries)
    waiting = sum(summary.unanswered_count for summary in summaries)
    new = sum(summary.new_unanswered_count for summary in summaries)
    odd = sum(summary.volume != "usual" for summary in summaries) * (len(summaries) > 1)
    complaining = sum(summary.has_more_complaints for summary in summaries)
    where = f" on {counted(complaining, 'board')}" * (len(summaries) > 1)
    parts = [
        (incidents, counted(len(incidents), "incident") + state),
        (mentions, counted(mentions, "use of a followed word", "uses of followed words")),
        (complaining, f"far more complaints than usual{where}"),
        (odd, f"unusual volume on {counted(odd, 'board')}"),
        (topics, counted(sum(topics), "new topic") if any(topics) else counted(len(topics), "earlier topic")),
        (waiting, counted(waiting, "thread") + " unanswered" + (f" ({new:,} new)" if new else "")),
    ]
    news = ", ".join(words for is_there, words in parts if is_there)
    if all(summary.is_dull for summary in summaries):
        return f"Nothing stands out; {news}." if news else "Nothing stands out."
    return f"{news[0].upper()}{news[1:]}." if news else "No incident."


def lead(summary: BoardSummary) -> str:
    """What a reader should see of a board that gets only one line."""
    first = next(iter(sections(summary, 1)), None)
    return f"{first.title}: {first.entries[0].text}" if first else ""


def all_incidents(summaries: Sequence[BoardSummary], most: int) -> Section:
    """One entry for each, however many boards it is on. Those that are still open come first."""
    by_board, entries = {summary.board: summary for summary in summaries}, []
    ranks = {board: rank for rank, board in enumerate(by_board)}
    for topics in sorted(_incidents(summaries), key=lambda topics: min(ranks[its.board] for its in topics)):
        first = min(topics, key=lambda topic: (not is_ongoing(topic), is_dismissed(topic)))
        whole = replace(
            first,
            post_count=sum(topic.post_count for topic in topics),
            author_count=sum(topic.author_count for topic in topics),
        )
        others = len({topic.board for topic in topics}) - 1
        boards = first.board + f" and {counted(others, 'more board')}" * bool(others)
        entries.append(_topic(whole, by_board[first.board])._replace(text=f"{boards}: {first.headline}"))
    entries.sort(key=lambda entry: not entry.is_urgent)
    return Section("Incidents on all boards", entries[:most], len(entries[most:]))


def all_mentions(summaries: Sequence[BoardSummary], most: int) -> Section:
    return _mentions(summaries, most, names_boards=True)


def sections(summary: BoardSummary, most: int) -> list[Section]:
    """What matters first, with so many entries each. Incidents and followed words get twice as many."""
    if summary.is_dull:
        return []

    def section(title: str, entries: list[Entry], limit: int = most, total: int = 0) -> Section:
        return Section(title, entries[:limit], max(total, len(entries)) - len(entries[:limit]))

    rising = ", ".join(
        f"{term.term} {term.count:,} (usually {term.usual_count:,.0f})" for term in summary.terms
    )
    incidents = section("Incidents", [_topic(topic, summary) for topic in summary.incidents], 2 * most)
    topics = section("Topics", [_topic(topic, summary) for topic in summary.other_topics])
    # People whose question does not appear at once send it twice.
    waiting: dict[str, Entry] = {}
    for thread in summary.pressing:
        waiting.setdefault(_name(thread), _waiting(thread, summary))
    # A thread that has given a topic its headline would say the same again.
    headlines = {entry.text for entry in incidents.entries + topics.entries}
    busy = [_thread(thread, summary) for thread in summary.busy_threads if thread.title not in headlines]
    found = [
        incidents,
        _mentions([summary], 2 * most),
        topics,
        section("Trouble", _trouble(summary), most + 1),
        section("Waiting for an answer", list(waiting.values()), total=summary.unanswered_count),
        Section("Busiest threads", busy[:most]),
        Section("Rising words", [Entry(rising)] if rising else []),
    ]
    return [section for section in found if section.entries]


def _topic(topic: Event, summary: BoardSummary) -> Entry:
    people = f" by {counted(topic.author_count, 'person', 'people')}" if topic.author_count else ""
    began = "began" if topic.started_at >= summary.since else "since"
    detail = f"{began} {_day(topic.started_at, summary)}, {counted(topic.post_count, 'post')}{people} in all"
    label = "emergency" if topic.type == "emergency" else ""
    if topic.incident:
        label = topic.incident.state if is_incident(topic, summary.until) else "later an emergency"
        if notes := [step for step in topic.incident.steps if step.note]:
            detail += f"; {notes[-1].by or 'note'}: {notes[-1].note}"
    if terms := [its.term for its in topic.terms[:3] if its.term.casefold() not in topic.headline.casefold()]:
        detail += f"; {', '.join(terms)}"
    url = next((post.url for post in topic.evidence if post.url), None)
    return Entry(topic.headline, detail, url, label, is_ongoing(topic), topic_id=topic.topic_id)


def in_turns(uses: Sequence[Use]) -> list[Use]:
    """The words take turns, the rarest first, so that a common one does not crowd out a rare one."""
    by_term: defaultdict[str, list[Use]] = defaultdict(list)
    for use in uses:
        by_term[use.term].append(use)
    turns = [(turn, len(its), use) for its in by_term.values() for turn, use in enumerate(its)]
    return [use for *_, use in sorted(turns, key=lambda entry: entry[:2])]


def _mentions(summaries: Sequence[BoardSummary], most: int, names_boards: bool = False) -> Section:
    mentions = [found for summary in summaries for found in summary.mentions]
    by_board, counts = {its.board: its for its in summaries}, Counter(found.term for found in mentions)
    entries = []
    for found in in_turns(mentions)[:most]:
        summary, thread_id = by_board[found.board], found.thread_id or found.post_id
        detail = f"{found.board}, " * names_boards + _day(found.created_at, summary)
        detail += ", unanswered" * any(thread.thread_id == thread_id for thread in summary.unanswered)
        if (count := counts.pop(found.term, 0)) > 1:
            detail += f", the first of {count:,}"
        quotation = found.excerpt if found.title and found.excerpt not in found.title else ""
        entries.append(
            Entry(found.title or found.excerpt, detail, found.url, found.term, quotation=quotation)
        )
    return Section("Followed words", entries, len(mentions) - len(entries))


def _trouble(summary: BoardSummary) -> list[Entry]:
    count, usual = summary.complaint_count, summary.usual_complaint_count
    headlines = tuple(topic.headline.removesuffix("…") for topic in summary.topics if topic.headline)
    entries = [
        Entry(f"“{_short(report.excerpt)}”", _day(report.created_at, summary), report.url)
        for report in summary.reports
        if not report.excerpt.startswith(headlines)
    ]
    if usual is not None and (summary.has_more_complaints or (entries and count)):
        against = "far more than the usual" if summary.has_more_complaints else "usually"
        entries.insert(0, Entry(f"{counted(count, 'post')} with a complaint, {against} {usual:,.0f}"))
    return entries


def _waiting(thread: Waiting, summary: BoardSummary) -> Entry:
    waited = summary.until - (thread.opened_at or thread.last_post_at)
    days, hours = waited.days, waited // timedelta(hours=1)
    detail = counted(days, "day") if days > 1 else counted(hours, "hour") if hours else "under an hour"
    if thread.post_count > 1:
        detail += f", {counted(thread.post_count - 1, 'more post')} by its author"
    return Entry(_name(thread), detail, thread.url, ", ".join(thread.terms))


def _thread(thread: Thread, summary: BoardSummary) -> Entry:
    size = f"{counted(thread.post_count, 'post')} by {counted(thread.author_count, 'person', 'people')}"
    is_new = thread.opened_at and thread.opened_at >= summary.since
    age = "" if is_new else ", an earlier thread" if thread.title else ", an old thread, shown by a reply"
    return Entry(_name(thread), size + age, thread.url)


def _name(thread: Thread) -> str:
    return thread.title or (f"“{_short(thread.excerpt)}”" if thread.excerpt else f"Thread {thread.thread_id}")


def _short(text: str) -> str:
    return text if len(text) <= _EXCERPT_LENGTH else text[: _EXCERPT_LENGTH - 1].rstrip() + "…"


def _day(moment: datetime, summary: BoardSummary) -> str:
    """With its year, unless the period ends in the same."""
    local = moment.astimezone(ZoneInfo(summary.timezone))
    return f"{local:%a} {local.day} {local:%b}" + f" {local.year}" * (local.year != summary.days[-1].day.year)
