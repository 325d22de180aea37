import numpy as np
import pytest

from burstwatch.fitting.bags import Bags
from burstwatch.fitting.candidates import find_candidates
from detection.models import SHIPPED
from tests.burstwatch.fitting.made import write_board


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    """The releases are noise, as the question is about emergencies."""
    labelled = write_board(tmp_path_factory.mktemp("sets"), "board", 1)
    bags = Bags(find_candidates(labelled, [str(SHIPPED)]), "emergency")
    assert set(bags.is_story) == {True, False}
    assert len(bags.bag_of) > len(bags.is_story)
    return bags


def test_the_gradient_is_that_of_the_loss(bags):
    odds = np.random.default_rng(1).normal(-1, 1, len(bags.bag_of))
    _, gradient, curvature = bags.loss(odds)
    slopes = [
        (bags.loss(odds + step)[0] - bags.loss(odds - step)[0]) / 2e-5 for step in 1e-5 * np.eye(len(odds))
    ]
    assert gradient == pytest.approx(slopes, abs=1e-7)
    assert (curvature > 0).all()


def test_a_story_needs_one_candidate_that_fires_and_noise_must_have_none(bags):
    is_first, is_story = np.diff(bags.bag_of, prepend=-1) > 0, bags.is_story[bags.bag_of]
    odds = np.where(is_first & is_story, 1000.0, -1000.0)
    assert bags.loss(odds)[0] == pytest.approx(0)
    odds[is_story.argmin()] = 1000
    assert 100 < bags.loss(odds)[0] < np.inf
