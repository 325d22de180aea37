import pytest

from burstwatch.web.search import matches
from tests.burstwatch.web.searches import SEARCHES


@pytest.mark.parametrize(("text", "query", "is_found"), SEARCHES)
def test_whole_words_and_their_inflections_are_found(text, query, is_found):
    assert matches(text, query) is is_found
