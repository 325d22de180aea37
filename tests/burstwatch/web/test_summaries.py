"""How summaries read: in a terminal, in a chat, and as a report in a real browser."""

from datetime import date, timedelta

import pytest
from msgspec.structs import replace

from burstwatch.summaries import text
from burstwatch.summaries.report import report
from detection.messages import Mention, utc
from detection.records import DAY
from detection.summary.model import BoardSummary, DayCount, Waiting, ranked
from detection.summary.wording import all_incidents, dates, overview, sections, volume
from streams.digest import MAX_LENGTH, digest
from tests.agents.notifier.events import Life

HOSTILE = "<img src=x onerror=alert(1)> @everyone \x1b[2J [red]"
DULL = BoardSummary(
    board="help",
    since=utc(20_000 * DAY),
    until=utc(20_003 * DAY),
    post_count=30,
    usual_post_count=33,
    topics=[],
    threads=[],
    terms=[],
    mentions=[],
    unanswered=[],
    unanswered_count=2,
    new_unanswered_count=0,
    author_count=9,
    complaint_count=1,
    usual_complaint_count=1,
    reports=[],
    days=[DayCount(date(2024, 10, 4) + timedelta(day), 10) for day in range(3)],
    timezone="UTC",
    known_since=utc(0),
    last_post_at=utc(20_002 * DAY),
)


def mention(term, url=None, words="Some words", board="help"):
    names = {"mention_id": "1", "board": board, "post_id": "1", "thread_id": None, "author": None}
    return Mention(**names, term=term, created_at=DULL.since, title=words, url=url, excerpt=f"…{words}")


def many():
    boards = [replace(DULL, board=f"b{n}", post_count=300 if n % 2 else 30) for n in range(199)]
    return ranked([*boards, replace(DULL, board="zoo", mentions=[mention("zebra", board="zoo")])])


def test_a_dull_day_is_one_line(capsys):
    line = "30 posts, usually 33. Nothing stands out; 2 threads unanswered."
    text.show([DULL])
    assert capsys.readouterr().out == f"help, Fri 4 Oct to Sun 6 Oct 2024: {line}\n"
    assert digest([DULL], "https://watch.example").text == line
    text.show([DULL] * 200)
    assert capsys.readouterr().out.count("\n") == 1 and "\n" not in digest([DULL] * 200).text


def test_a_day_of_an_earlier_year_has_its_year():
    days = [DayCount(date(2024, 10, 6) - timedelta(back), 0) for back in reversed(range(400))]
    summary = replace(DULL, since=utc(19_603 * DAY), known_since=utc(19_630 * DAY), days=days)
    assert dates(summary) == "Sun 3 Sep 2023 to Sun 6 Oct 2024"
    assert volume(summary) == "30 posts, with none kept from before Sat 30 Sep 2023"


def test_of_waiting_threads_with_one_title_the_most_pressing_is_shown():
    alike = {"title": "Help", "excerpt": None, "post_count": 1, "author_count": 1, "seeks_help": True}
    times = {"opened_at": DULL.since, "last_post_at": DULL.since}
    threads = [
        Waiting(**alike, **times, thread_id=id, url=id, terms=terms)
        for id, terms in (("1", ["breach"]), ("2", []))
    ]
    (waiting,) = sections(replace(DULL, unanswered=threads), 5)
    assert [(entry.url, entry.label) for entry in waiting.entries] == [("1", "breach")]


def test_200_boards_fit_a_screen_and_a_chat_with_what_matters_first(capsys):
    text.show(many())
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) < 50 and lines[2].startswith("zoo:")
    assert "Smaller news on 82 more boards. Nothing stands out on 100 boards." in " ".join(lines)
    chat = digest(many()).text
    assert len(chat) < MAX_LENGTH and chat.split("\n\n")[1].startswith("Followed words\n• zebra: ")
    assert chat.endswith("And 90 more boards.")


def test_an_incident_on_several_boards_counts_once():
    first, second = (Life(board, board=board, terms=["login"]) for board in "ab")
    other, false_alarm = Life("c", board="c", headline="Mail is down"), Life("d", board="d")
    topics = [first.then("resolve"), second.last, other.then("resolve"), false_alarm.then("dismiss")]
    boards = [replace(DULL, board=topic.board, topics=[topic]) for topic in topics]
    assert "2 incidents (1 still open)" in overview(boards)
    shared, alone = all_incidents(boards, 5).entries
    assert (shared.label, shared.text) == ("open", "b and 1 more board: Login is down")
    assert "10 posts by 8 people" in shared.detail and alone.text == "c: Mail is down"


def test_a_common_word_does_not_crowd_out_a_rare_one():
    chat = digest([replace(DULL, mentions=[mention("refund")] * 50 + [mention("lawsuit")])]).text
    assert chat.index("lawsuit") < chat.index("refund") and "the first of 50" in chat


def test_strangers_words_stay_text_in_a_terminal_and_a_chat(capsys):
    summary = replace(
        DULL, board=HOSTILE, mentions=[mention("x", "https://a.example/\x1b[2J", HOSTILE, HOSTILE)]
    )
    for summaries in [summary], [summary] * 5:
        text.show(summaries)
        shown = capsys.readouterr().out
        assert "[red]" in shown and "\x1b" not in shown
        chat = digest(summaries, stale=[HOSTILE])
        assert not set(chat.title + chat.text) & set("<@[\x1b")


@pytest.mark.asyncio(loop_scope="module")
async def test_the_report_shows_words_as_text_and_fits_a_phone(tab, tmp_path):
    links = "javascript:alert(1)", 'https://forum.example/1"><b>'
    hostile = replace(DULL, board=HOSTILE, mentions=[mention("x", url, HOSTILE, HOSTILE) for url in links])
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    (path := tmp_path / "report.html").write_text(report([hostile, *many()]), encoding="utf-8")
    await tab.set_viewport_size({"width": 360, "height": 700})
    await tab.goto(path.as_uri())
    assert "<img src=x onerror=alert(1)>" in await tab.locator("section li").first.inner_text()
    assert await tab.locator("img, script").count() == 0 and requests == [path.as_uri()]
    assert await tab.locator("a").get_attribute("href") == "https://forum.example/1%22%3E%3Cb%3E"
    assert await tab.locator("details[open]").count() == 8 and await tab.locator(".dull li").count() == 100
    assert await tab.evaluate("document.documentElement.scrollWidth") == 360
