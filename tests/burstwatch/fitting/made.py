"""Small labelled sets: generated boards with planted incidents."""

import gzip
import json
from datetime import UTC, datetime

from msgspec.structs import replace

from burstwatch.demo.chatter import BOARDS, chatter
from burstwatch.fitting.sets import SUFFIX, find_sets
from detection.records import DAY
from detection.text.reader import LETTERS
from streams.codec import encode_record
from tests.boards import BOARD, NOW, by_time, threads

SERVICES = "webmail", "checkout", "calendar", "backup", "search", "upload"
PRODUCTS = "Tamarack", "Juniper", "Larkspur", "Foxglove", "Hawthorn", "Marigold"
OUTAGE = (
    "{0} is down | The {0} was fine an hour ago, now I only get an error. Anyone else?",
    "502 from {0} | Since ten minutes {0} fails on all our machines.",
    "Can't reach {0} | It says {0} is unavailable. Nothing changed on our side.",
    "Is {0} down? | None of my colleagues can get into {0} either.",
    "{0} times out | Mine too, {0} is stuck since this morning.",
    "{0} outage? | Same here, {0} is down for the whole office. Any update?",
)
RELEASE = (
    "{0} is out | Happy to announce {0}, with a new theme editor. Thanks to all who helped!",
    "Loving {0} | Great job, {0} looks beautiful.",
    "My first {0} theme | Made with {0}, have fun with it.",
    "{0} gallery | Share your favourite {0} themes here.",
    "Thank you for {0} | {0} is a joy to use.",
)


def moment(at):
    return datetime.fromtimestamp(at, UTC).isoformat()


def story(posts=(), type="emergency", **fields):
    return {"board": BOARD, "type": type, "posts": list(posts), **fields}


def planted(lines, subject, at):
    posts = threads(*(line.format(subject) for line in lines), start=at, name=subject)
    return [replace(post, board=BOARD) for post in posts]


def write_truth(folder, name, stories, **fields):
    truth = {"stories": stories, "from": moment(NOW), "until": moment(NOW + 100 * DAY), **fields}
    folder.mkdir(exist_ok=True)
    (folder / f"{name}{SUFFIX}").write_text(json.dumps(truth))


def write_set(folder, name, posts, stories, **fields):
    write_truth(folder, name, stories, **fields)
    (folder / f"{name}.jsonl.gz").write_bytes(gzip.compress(b"\n".join(map(encode_record, posts)), 1))
    return next(its for its in find_sets([folder]) if its.name == name)


def write_board(folder, name, seed):
    """Three weeks of usual talk, and then an outage and a release in turns."""
    posts, stories = (
        list(chatter(NOW - 21 * DAY, NOW + 36 * DAY, posts_a_day=12, seed=seed, boards=BOARDS[:1])),
        [],
    )
    for number, (service, product) in enumerate(zip(SERVICES, PRODUCTS, strict=True)):
        at = NOW + 6 * number * DAY
        outage, release = planted(OUTAGE, service, at), planted(RELEASE, product, at + 3 * DAY)
        stories += [story(post.id for post in outage), story((post.id for post in release), "general")]
        posts += outage + release
    return write_set(folder, name, by_time(posts), stories)


def write_labels(folder, name):
    """For a board of `write_board`. Every letter is used."""
    calm = "NSH"
    trouble = "".join(letter for letter in LETTERS.values() if letter not in calm)
    lines = [f"{trouble}\t{service}{n}\n" for service in SERVICES for n in range(len(OUTAGE))]
    lines += [f"{calm}\t{product}{n}\n" for product in PRODUCTS for n in range(len(RELEASE))]
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.tsv").write_text("".join(lines))
