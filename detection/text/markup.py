"""What is not the author's own prose, as a table of markers. `cleaning` applies it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.text.scanning import patterns

# What a rule drops: its marker; or also all up to its closer, the end of the line, or the end of the post;
# or the line on both sides.
MARKER, SPAN, LINE, REST, WHOLE_LINE = range(5)


class Rule(NamedTuple):
    marker: str
    drops: int
    closer: str = ""
    starts_line: bool = False
    # Whether it also applies to a title that is plain text.
    in_plain: bool = False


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
        Rule("](", SPAN, ")"),
        *(Rule(attributes, SPAN, "}") for attributes in ("{.", "{style=")),
        *(Rule(marker, MARKER) for marker in ("*", "`", "~~", "[*]")),
        *(Rule(blank, MARKER, in_plain=True) for blank in ("\u00a0", "\u200b", "\u3000", "\ufeff")),
        *(Rule(gap, MARKER, in_plain=True) for gap in ("[deleted]", "[removed]", "[email]")),
        Rule("[[alternative html version deleted]]", MARKER),
        # Notes that forum software and phone apps add.
        Rule("本帖最后由", SPAN, "编辑"),
        Rule("b, 下载次数: ", WHOLE_LINE),
        Rule("评分\n", SPAN, "查看全部评分", starts_line=True),
        *(Rule(f"来自: {phone}客户端", MARKER) for phone in ("iphone", "ipad", "android")),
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

MARKERS = patterns([rule.marker for rule in RULES])
CLOSERS = patterns([rule.closer for rule in RULES])
# A span may hold another of its kind. Its first bytes, without the one that ends the tag's name, tell.
NESTED = patterns([rule.marker[:-1] if rule.closer[1:2] == "/" else "" for rule in RULES])
DROPS = np.array([rule.drops for rule in RULES], np.uint8)
STARTS_LINE = np.array([rule.starts_line for rule in RULES])
IN_PLAIN = np.array([rule.in_plain for rule in RULES])
# The rules whose marker starts with byte b are FIRST_RULE[b] up to FIRST_RULE[b + 1].
FIRST_RULE = np.searchsorted(MARKERS[:, 0], np.arange(257))


def _followers(starts: list[bytes]) -> NDArray[np.uint64]:
    masks = [0] * 256
    for start in starts:
        second = start[1:2]
        for first in start[:1] + start[:1].upper():
            masks[first] |= 1 << second[0] % 64 | 1 << second.upper()[0] % 64 if second else 2**64 - 1
    return np.array(masks, np.uint64)


# Within a line, the bytes a and b can start more than prose only if bit b % 64 of SUSPECT[a] is set.
SUSPECT = _followers(
    [rule.marker.encode() for rule in RULES if not rule.starts_line]
    + [bytes([byte]) for byte in (*range(32), *b"<&@[\\\x7f")]
    + [b"  ", b":/", b":&", b"!["]
)
