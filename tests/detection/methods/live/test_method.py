"""What the default method makes of stories, incidents and noise, planted in a generated board."""

from collections import Counter
from statistics import mode

import pytest
from msgspec.structs import replace

from detection.records import DAY, HOUR, Post
from tests.boards import MINUTE, NOW, alerts, cited, play, replies, threads, usual

RELEASE = (
    "Tamarack 4.2.1 is out | Happy to announce Tamarack, with a new theme editor. Thanks to all who helped!",
    "Loving the Tamarack theme editor | Great job, it looks beautiful.",
    "My first Tamarack theme | Made with the theme editor, have fun with it.",
    "Tamarack 4.2.1 theme gallery | Share your favourite ones here.",
)
OUTAGE = (
    "Webmail won't load | It was fine an hour ago, now I only get a white page. Anyone else?",
    "502 from the mail server | Since ten minutes on all our machines.",
    "Can't sign in to my mailbox | It says service unavailable. Nothing changed on our side.",
    "Is mail down? | None of my colleagues can get in either.",
    "No messages arriving | Inbox stuck since this morning and webmail times out.",
    "Mail outage? | Same here, the whole office is affected. Any update?",
)
BILLING = (
    "Charged twice for my renewal | Two identical payments left my card this morning.",
    "Double charge on my card | My renewal was just billed again and my bank confirms both payments.",
    "Renewal invoice paid three times | The card was charged again today. Please refund.",
    "Duplicate renewal payment | Same here, two charges on the card within a minute.",
    "Why was my card charged again? | I paid the renewal last week and another payment just went through.",
    "Refund for the second renewal charge | Mine too, two payments on my card today.",
)
MALWARE = (
    "Antivirus flags the installer | Downloaded the installer just now and it was removed as a trojan.",
    "Installer checksum differs | The installer from today is unsigned, my antivirus blocks it too.",
    "Trojan in the installer? | Same here, two machines infected since this morning.",
    "Strange process after the installer | Ran the installer an hour ago, now a trojan is calling out.",
    "Installer has been tampered with | Mine too, the antivirus just found a trojan. Please take it down.",
    "Do not run today's installer | Our whole office got the trojan warning.",
)
WITNESSES = (
    "Is it just me, or is the dashboard gone since a few minutes?",
    "Same here, it says 503 now.",
    "Mine too. It was fine an hour ago.",
    "Can't log in either, all of our team is locked out.",
    "Still nothing, just tried again from another network.",
    "Down for me as well, my account page times out.",
    "Any update? Our customers are calling right now.",
    "Also seeing this since noon on three machines.",
)


def ids(topics):
    return {topic.topic_id for topic in topics}


def test_a_few_threads_on_one_subject_are_one_calm_topic_with_whole_phrases():
    topics = play(threads(*RELEASE, every=30)).topics
    assert len(ids(topics)) == 1
    assert not alerts(topics)
    assert {"Tamarack", "theme editor", "4.2.1"} <= {
        part for term in topics[-1].terms for part in (term.term, *term.term.split())
    }
    assert "Tamarack" in topics[-1].headline
    assert not topics[-1].warming_up


def test_a_topic_reports_each_day_goes_dormant_and_closes():
    later = Post("later", "", 12 * DAY, "hello")
    life = play([*threads(*RELEASE, every=30), later]).topics
    daily = [topic for topic in life if topic.at.hour == topic.at.minute == 0]
    assert [topic.change for topic in daily] == ["updated"] * 2 + ["dormant"] * 5 + ["closed"]
    assert [len(topic.series.values) for topic in daily] == list(range(2, 10))
    assert daily[-1].series.values[0] > 0 == sum(daily[-1].series.values[1:])


@pytest.mark.parametrize("posts_a_day", [3, 30, 300])
def test_an_outage_in_many_wordings_alerts_once_by_the_sixth_post(posts_a_day):
    [alert] = alerts(play(threads(*OUTAGE, every=4), posts_a_day=posts_a_day).topics)
    assert alert.at.timestamp() <= NOW + 20 * MINUTE


def test_two_incidents_at_once_get_an_alert_each():
    planted = threads(*MALWARE, every=10, name="a") + threads(*BILLING, every=10, start=300, name="b")
    topics = play(planted).topics
    latest = {topic.topic_id: topic for topic in topics if topic.cue >= 0.5 and topic.evidence}
    assert len(alerts(topics)) == 2
    assert sorted(mode(post[0] for post in cited(topic)) for topic in latest.values()) == ["a", "b"]


def test_a_second_flare_is_no_second_alert_but_next_weeks_outage_is():
    again = threads(*OUTAGE[::-1], start=10 * HOUR, name="again")
    next_week = threads(*OUTAGE, start=8 * DAY, name="next")
    found = alerts(play(threads(*OUTAGE) + again + next_week).topics)
    assert [round((alert.at.timestamp() - NOW) / DAY) for alert in found] == [0, 8]


@pytest.mark.parametrize("thread", ["", "an old thread"])
def test_an_incident_told_only_in_replies_alerts(thread):
    assert len(alerts(play(replies(thread, *WITNESSES)).topics)) == 1


def test_a_new_incident_in_the_thread_of_an_old_one_alerts_again():
    again = [replace(post, id=f"again-{post.id}") for post in replies("t0", *WITNESSES, start=5 * DAY)]
    found = alerts(play(threads(*BILLING) + again).topics)
    assert [round((alert.at.timestamp() - NOW) / DAY) for alert in found] == [0, 5]


def test_regulars_can_be_the_witnesses():
    regulars = Counter(post.author for post in usual(NOW - 35 * DAY, NOW)).most_common(len(WITNESSES))
    posts = [
        replace(post, author=name)
        for post, (name, _) in zip(replies("old", *WITNESSES), regulars, strict=True)
    ]
    assert len(alerts(play(posts).topics)) == 1


def test_on_a_very_busy_board_an_incident_shows_as_a_troubled_word():
    texts = [f"Checkout is down. {witness}" for witness in WITNESSES] + [
        f"checkout: {line}" for line in BILLING
    ]
    scattered = [replace(post, thread_id=f"far{post.id}") for post in replies("x", *texts, every=0.5)]
    [alert] = alerts(play(scattered, days=5, posts_a_day=8000).topics)
    assert "checkout" in " ".join(term.term for term in alert.terms[:3]).lower()


def test_a_new_board_says_so_and_catches_a_glaring_incident_but_no_jargon():
    [alert] = alerts(topics := play(threads(*OUTAGE, every=1, start=2 * DAY), days=0, posts_a_day=300).topics)
    assert alert.warming_up
    assert ids(topics) == {alert.topic_id}


def test_one_loud_account_is_nothing():
    assert not play([replace(post, author="loud") for post in threads(*OUTAGE, *BILLING, every=1)]).topics


def test_an_advert_pasted_from_many_accounts_is_nothing():
    advert = "Hacked or locked out? | Our emergency helpline restores stolen wallets and lost files, call"
    assert not play(
        threads(*(f"{advert} {word}" for word in ["now", "today", "us", "soon"] * 3), every=2)
    ).topics


@pytest.mark.parametrize("days", [7, 30])
def test_a_ritual_is_told_once(days):
    entries = [
        f"Lantern photo contest: {what} | My lantern contest entry"
        for what in ("pier", "fog", "attic", "garden")
    ]
    rounds = [threads(*entries, start=number * days * DAY, name=f"round{number}-") for number in range(3)]
    topics = play([post for posts in rounds for post in posts]).topics
    assert [topic.at.timestamp() < NOW + DAY for topic in topics if topic.change == "opened"] == [True]


def test_a_subject_that_returns_by_chance_three_weeks_later_to_the_hour_is_no_ritual():
    later = threads(*RELEASE, start=21 * DAY, name="later")
    assert len(ids(play(threads(*RELEASE) + later).topics)) == 2


def test_sensitivity_and_a_boards_own_words_turn_what_is_found():
    pair = threads(*RELEASE[:2], every=60)
    assert not play(pair, sensitivity=0.25).topics
    assert play(pair, sensitivity=4).topics

    jargon = threads(
        *(f"Reactor {word} scram | A scram in unit {word}" for word in ("one", "two", "east", "west"))
    )
    assert not alerts(play(jargon).topics)
    assert alerts(play(jargon, trouble_words=("scram",)).topics)
    assert not play(jargon, stop_words=("reactor", "scram", "unit")).topics
