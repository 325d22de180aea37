"""What is not the author's own prose, as a table of markers. `cleaning` applies it."""

from html.entities import name2codepoint
from typing import NamedTuple

import numpy as np

# What a rule drops: its marker; or also all up to its closer, the end of the line, or the end of the post.
MARKER, SPAN, LINE, REST = range(4)


class Rule(NamedTuple):
    marker: str
    drops: int
    closer: str = ""
    starts_line: bool = False


_HTML_SPANS = ("blockquote", "aside", "pre", "script", "style", "svg")
_BBCODE_SPANS = ("quote", "code", "img", "attach", "attachment", "youtube")
_BBCODE_STYLES = ("b", "i", "u", "s", "url", "size", "color", "font", "list", "center", "spoiler", "details")

# Markers match in any letter case, and the longest is tried first.
RULES = sorted(
    [
        *(Rule(f"<{tag}{next}", SPAN, f"</{tag}>") for tag in _HTML_SPANS for next in "> "),
        *(Rule(f"[{tag}{next}", SPAN, f"[/{tag}]") for tag in _BBCODE_SPANS for next in "]= "),
        *(Rule(f"[{slash}{tag}]", MARKER) for tag in _BBCODE_STYLES for slash in ("", "/")),
        *(Rule(f"[{tag}=", SPAN, "]") for tag in _BBCODE_STYLES),
        Rule("<!--", SPAN, "-->"),
        Rule('<a class="lightbox"', SPAN, "</a>"),
        Rule("```", SPAN, "```"),
        Rule("![", SPAN, ")"),
        Rule("](", SPAN, ")"),
        *(Rule(marker, MARKER) for marker in ("*", "`", "\\", "~~", "\u00a0", "\u200b", "\u3000", "\ufeff")),
        *(Rule(marker, MARKER) for marker in ("[*]", "[deleted]", "[removed]", "[email]")),
        Rule("[[alternative html version deleted]]", MARKER),
        # Notes that forum software and phone apps add.
        Rule("本帖最后由", SPAN, "编辑"),
        *(Rule(dash + word, LINE) for dash in ("—— ", "-- ", "----") for word in ("来自", "发送自")),
        Rule("sent from my ", LINE, starts_line=True),
        Rule("#", MARKER, starts_line=True),
        # Mail: signatures, list footers and forwarded originals.
        *(Rule(f"--{end}", REST, starts_line=True) for end in ("\n", " \n", "\r", " \r")),
        Rule("-----original message", REST, starts_line=True),
        Rule("_" * 30, REST, starts_line=True),
    ],
    key=lambda rule: (rule.marker.encode()[0], -len(rule.marker)),
)


def _padded(strings: list[str]) -> np.typing.NDArray[np.uint8]:
    """One row of bytes for each string, ended by zeros."""
    return np.array([string.encode() for string in strings], "S40").view(np.uint8).reshape(-1, 40)


MARKERS = _padded([rule.marker for rule in RULES])
CLOSERS = _padded([rule.closer for rule in RULES])
# A span may hold another of its kind. Its first bytes, without the one that ends the tag's name, tell.
NESTED = _padded([rule.marker[:-1] if rule.closer[1:2] == "/" else "" for rule in RULES])
DROPS = np.array([rule.drops for rule in RULES])
STARTS_LINE = np.array([rule.starts_line for rule in RULES])
# The rules whose marker starts with byte b are FIRST_RULE[b] up to FIRST_RULE[b + 1].
FIRST_RULE = np.searchsorted(MARKERS[:, 0], np.arange(257))
LOWER = np.frombuffer(bytes(range(256)).lower(), np.uint8)

# Bytes that can start nothing but prose, in the middle of a line.
PLAIN = np.arange(256) > 32
PLAIN[MARKERS[~STARTS_LINE, 0]] = False
PLAIN[list(b"<&@:[\x7f")] = False

_ENTITIES = sorted((int.from_bytes(name.encode()), code) for name, code in (name2codepoint | {"apos": 39}).items())
ENTITY_NAMES = np.array([name for name, _ in _ENTITIES], np.int64)
ENTITY_CHARACTERS = np.array([code for _, code in _ENTITIES])
