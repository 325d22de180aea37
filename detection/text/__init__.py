"""From posts as they arrive to sets of terms, with no setting and no download."""

from detection.text.lexicon import term_key
from detection.text.packing import PackedPosts, pack
from detection.text.splitter import SplitPosts, Splitter

__all__ = ["PackedPosts", "SplitPosts", "Splitter", "pack", "term_key"]
