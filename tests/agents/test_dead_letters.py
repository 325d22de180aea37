from agents.dead_letters import DeadLetterLog
from streams.codec import InvalidRecord


def letters(label, offsets):
    return [InvalidRecord(label, "why").dead_letter("posts", f"0:{at}", b"private") for at in offsets]


def test_each_cause_is_told_at_once_and_then_once_a_minute_with_its_count(caplog):
    log = DeadLetterLog()
    for second in range(50):
        log.note(letters("bad_date", range(100 * second, 100 * second + 100)), second)
    log.note(letters("future", [7]), 50)
    for second in range(51, 200):
        log.note([], second)
    assert caplog.messages == [
        "dead letters: 100, the first at posts 0:0: bad_date: why",
        "dead letters: 1, the first at posts 0:7: future: why",
        "dead letters: 4900, the first at posts 0:100: bad_date: why",
    ]
