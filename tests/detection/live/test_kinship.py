from detection.live.kinship import continuable, same_story
from detection.records import HOUR
from detection.topics.tracked import Tracked


def topic(**fields):
    times = {"started_at": 0.0, "opened_at": 0.0, "grew_at": 0.0, "first_day": 0}
    return Tracked(id="t", number=1, signature={1: 1.0}, centre={1: 0.8, 2: 0.6}, **times, **fields)


def test_a_flare_after_a_lull_is_a_new_incident_but_not_after_one_night():
    outage = topic(cue=0.9)
    assert continuable([outage], 10 * HOUR, is_flare=True) == [outage]
    assert continuable([outage], 20 * HOUR) == [outage]
    assert continuable([outage], 20 * HOUR, is_flare=True) == []


def test_only_a_giant_story_draws_in_what_is_faintly_like_it():
    aside = {2: 0.1, 3: 0.99}
    assert same_story(aside, [topic(size=80)], HOUR)
    assert not same_story(aside, [topic(size=5)], HOUR)
