"""From posts as they arrive to sets of terms and trouble phrases, with no setting and no download."""

from detection.text.lexicon import term_key
from detection.text.splitter import Splitter

__all__ = ["Splitter", "term_key"]
