from detection.records import DAY, HOUR, Forget, Post
from detection.settings import BoardSettings
from detection.storage import derived
from streams.topics import MENTIONS
from tests.boards import BOARD, NOW, by_time, usual
from tests.stored import Stored

FOLLOW = ("quokka", "class action")


def post(id, hours, text, thread="", author="ann"):
    return Post(id, BOARD, NOW + hours * HOUR, text, "", thread, author)


def told(output):
    return [(found.post_id, found.term) for found in output.mentions]


def test_each_word_is_told_once_a_thread_whatever_the_batches_and_restarts():
    planted = [
        post("1", 0, "a quokka", "t"),
        post("2", 1, "quokkas and a class action", "t"),
        post("3", 2, "quokka", "u"),
        post("4", 3, "quokka"),
        post("5", 4, "quokka"),
        post("5", 4, "quokka"),
        post("6", 60, "quokka", "t"),
    ]
    posts = by_time([*usual(NOW - DAY, NOW + 3 * DAY, 2), *planted])
    whole = Stored(follow=FOLLOW).process(posts)
    assert told(whole) == [
        ("1", "quokka"),
        ("2", "class action"),
        ("3", "quokka"),
        ("4", "quokka"),
        ("5", "quokka"),
    ]
    stored = Stored(follow=FOLLOW)
    assert [found for one in posts for found in stored.restart().process([one]).mentions] == whole.mentions
    assert len({found.mention_id for found in whole.mentions}) == 5
    assert [MENTIONS.decode(MENTIONS.encode(found), 0) for found in whole.mentions] == whole.mentions


def test_a_rebuild_tells_nothing_again():
    stored = Stored(follow=FOLLOW)
    stored.process([post("1", 0, "a quokka", "t")])
    stored.restart(follow=FOLLOW, timezone="Asia/Tokyo")
    assert told(stored.process([post("2", 30, "quokka", "t"), post("3", 31, "quokka", "u")])) == [
        ("3", "quokka")
    ]


def test_changing_the_words_needs_no_rebuild():
    assert derived.fingerprint(BoardSettings(follow=FOLLOW)) == derived.fingerprint(BoardSettings())
    stored = Stored()
    assert told(stored.process([post("1", 0, "a quokka", "t")])) == []
    assert told(stored.restart(follow=FOLLOW).process([post("2", 1, "quokka", "t")])) == [("2", "quokka")]


def test_late_history_keeps_its_date():
    stored = Stored(follow=FOLLOW)
    stored.process(usual(NOW - 2 * DAY, NOW))
    (found,) = stored.process([post("old", -24 * 20, "quokka")]).mentions
    assert found.created_at.timestamp() == NOW - 20 * DAY


def test_a_thread_is_remembered_while_it_uses_the_word_and_then_for_the_retention():
    stored = Stored(follow=FOLLOW, retention_days=10)
    planted = [post(f"z{day}", 24 * day, "quokka", "t") for day in (0, 8, 16, 30)]
    assert told(stored.process(by_time([*usual(NOW, NOW + 31 * DAY), *planted]))) == [
        ("z0", "quokka"),
        ("z30", "quokka"),
    ]
    assert len([field for field in stored.table(BOARD, "facts") if field.startswith("told")]) == 1
    stored.process([Forget(BOARD)])
    assert stored.table(BOARD, "facts") == stored.table(BOARD, "activity") == {}
