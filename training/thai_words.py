"""Writes the Thai word frequencies, which wordfreq lacks, in wordfreq's format.

    python -m training.thai_words SITE_PACKAGES/pythainlp/corpus

The sources are two lists of PyThaiNLP 5.4.1, both under CC0 1.0: `tnc_freq.txt`, from the Thai National
Corpus, and `phupha_word_freqs.txt`, by W. Phatthiyaphaibun from Common Crawl. The second counts pieces of
words too, so it only adds long words that the first lacks, such as "login" and "server".
"""

import gzip
import re
import sys
from collections import Counter
from math import log10
from pathlib import Path

import msgspec

from detection.text.frequencies import THAI_FILE

CORPUS_WORDS, WEB_WORDS = 20_000, 5_000
_LEAST_WEB_LETTERS = 5
_WEB_SHARE = 2e-6
# "App", "chat" and "bug" are too short to be taken from the web list.
_SHORT_WEB_WORDS = ("แอป", "แชท", "บั๊ก")
# Thai letters only, and none drawn out. The marks of repetition and abbreviation are words of their own.
_WORD = re.compile(r"(?!.*(.)\1\1)[ก-ฮเ-ไ][ก-ฮะ-ฺเ-ๅ็-์]+")


def counts_in(path: Path) -> Counter[str]:
    rows = (line.split("\t") for line in path.read_text(encoding="utf-8").splitlines())
    return Counter({row[0]: int(row[1]) for row in rows if _WORD.fullmatch(row[0])})


def main(corpus: Path) -> None:
    counts = counts_in(corpus / "tnc_freq.txt")
    total = counts.total()
    shares = {word: count / total for word, count in counts.most_common(CORPUS_WORDS)}
    web = [word for word, _ in counts_in(corpus / "phupha_word_freqs.txt").most_common()]
    added = [word for word in web if len(word) >= _LEAST_WEB_LETTERS and word not in shares]
    shares |= dict.fromkeys(added[:WEB_WORDS], _WEB_SHARE)
    shares = dict.fromkeys(_SHORT_WEB_WORDS, _WEB_SHARE) | shares
    ranks = {word: round(-100 * log10(share)) for word, share in shares.items()}
    bands: list[list[str]] = [[] for _ in range(max(ranks.values()) + 1)]
    for word in sorted(ranks):
        bands[ranks[word]].append(word)
    packed = msgspec.msgpack.encode([{"format": "cB", "version": 1}, *bands])
    THAI_FILE.write_bytes(gzip.compress(packed, mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
