"""Tells a title that is marked up from one that is plain text, as most are, and may speak of tags."""

from detection.jit.compiled import inner
from detection.text.scanning import SPACE, Bytes, is_letter, match, patterns

# What is markup even without a closing tag: an image, a comment, or a Markdown link.
_SIGNS = patterns(["<img src=", "<!--", "](http"])
_BREAKS = patterns(["<br>", "<br/>", "<br />"])


@inner
def is_marked_up(raw: Bytes, start: int, end: int) -> bool:
    """A tag alone, as in "Vec<String>" or "How to centre a <div>", is a word. Markup encloses some text."""
    has_opened = False
    for at in range(start, end - 2):
        byte = raw[at]
        if byte != ord("<") and byte != ord("[") and byte != ord("]"):
            continue
        if has_opened and byte != ord("]") and raw[at + 1] == ord("/") and raw[at - 1] != ord(">"):
            return True
        for sign in range(len(_SIGNS)):
            if match(raw, at, end, _SIGNS, sign):
                return True
        for sign in range(len(_BREAKS)):
            if at > start and raw[at - 1] != SPACE and match(raw, at, end, _BREAKS, sign):
                return True
        has_opened |= is_letter(raw[at + 1])
    return False


@inner
def is_mail_address(raw: Bytes, start: int, sign: int, end: int) -> bool:
    """Whether the "@" at `sign` has a name before it and a host after it, unlike "@Override" or "vue@3"."""
    has_domain = False
    for at in range(sign + 2, end - 1):
        has_domain |= raw[at] == ord(".") and is_letter(raw[at + 1])
    return bool(has_domain and sign > start and raw[sign - 1] != SPACE)
