"""Writes the table of word meanings, from a multilingual sentence model that it downloads (470 MB).

    pip install ".[table]" && python -m training.word_table

Each word goes through the model alone, as in model2vec. The words are the commonest of wordfreq's languages
and the model's own pieces. It takes about three minutes on two cores.
"""

import json
import re
from math import exp
from pathlib import Path

import numpy as np
import torch
import wordfreq
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer, PreTrainedTokenizerFast

from detection.jit.keys import word_keys
from detection.text import term_key
from detection.text.alphabet import fold
from detection.text.meaning import DIMENSIONS, INSIDE, PIECE, TABLE_FILE

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Together they fill 25 MB.
WORDS, INNER_PIECES = 270_000, 50_000
GLOSSES, LEAST_GLOSS_LIKENESS = 10_000, 0.5
# Of two English words that are about as near, the commoner is the better gloss.
GLOSS_RARITY_COST = 0.02
# Principal components are divided by their spread to this power, so that the first few do not decide all.
WHITENING, GLOSS_WHITENING = 0.8, 0.3
# The components are those of the commonest words, since rare pieces are mostly noise.
COMMON = 100_000
# Most boards mix in English. A piece's share is of all languages together, and a word's of its own.
ENGLISH_BOOST, PIECE_BOOST = 10, 15
LETTERS = re.compile(r"(?:[^\W\d_]|[\u0300-\u1fff'])+")

Vectors = NDArray[np.float32]


def commonest(shares: dict[str, float], count: int) -> list[str]:
    """One spelling for each folded form."""
    ranked = sorted(filter(LETTERS.fullmatch, shares), key=lambda word: (-shares[word], word))
    spellings: dict[str, str] = {}
    for word, folded in zip(ranked, fold("\n".join(ranked)).split("\n"), strict=True):
        spellings.setdefault(folded, word)
    return list(spellings.values())[:count]


def entries(tokenizer: PreTrainedTokenizerFast) -> tuple[list[str], list[str]]:
    """Words, and the pieces that continue a word."""
    words: dict[str, float] = {}
    inner: dict[str, float] = {}
    for language in sorted(wordfreq.available_languages("small")):
        for word, share in wordfreq.get_frequency_dict(language, "small").items():
            words[word] = max(words.get(word, 0), share * (ENGLISH_BOOST if language == "en" else 1))
    for piece, log_share in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["vocab"]:
        if piece.startswith("▁"):
            word = piece[1:].lower()
            words[word] = max(words.get(word, 0), exp(log_share) * PIECE_BOOST)
        elif piece == piece.lower():
            # Single characters come first, so that every word can be read.
            inner[piece] = exp(log_share) + (len(piece) == 1)
    return commonest(words, WORDS), commonest(inner, INNER_PIECES)


@torch.inference_mode()
def embed(sentences: list[list[int]]) -> Vectors:
    model = AutoModel.from_pretrained(MODEL).eval().to(torch.bfloat16)
    vectors = np.zeros((len(sentences), model.config.hidden_size), np.float32)
    lengths = np.array(list(map(len, sentences)))
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for rows in np.array_split(alike, len(alike) // 256 + 1):
            states = model(input_ids=torch.tensor([sentences[row] for row in rows])).last_hidden_state
            vectors[rows] = states.float().mean(1).numpy()
    return vectors


def whitened(components: Vectors, power: float) -> Vectors:
    return components / components[:COMMON].std(0) ** power


def glosses(texts: list[str], components: Vectors) -> list[str]:
    """The nearest common English word of each or, if none is near, the text itself."""
    rows = {text: row for row, text in enumerate(texts)}
    english = [word for word in wordfreq.top_n_list("en", 2 * GLOSSES) if word in rows]
    english = [word for word in english if len(word) > 1 or word in "ai"][:GLOSSES]
    # The model's last normalisation leaves two components without spread.
    units = torch.nn.functional.normalize(torch.from_numpy(whitened(components[:, :-2], GLOSS_WHITENING)))
    targets = units[[rows[word] for word in english]]
    costs = GLOSS_RARITY_COST * torch.log(torch.arange(len(english)) + 30)
    found: list[str | None] = []
    for some in units.split(4096):
        likeness = some @ targets.T
        best = (likeness - costs).argmax(1)
        is_near = likeness[torch.arange(len(some)), best] > LEAST_GLOSS_LIKENESS
        found += [english[row] if near else None for row, near in zip(best, is_near, strict=True)]
    return [gloss or text for gloss, text in zip(found, texts, strict=True)]


def table(texts: list[str], vectors: Vectors) -> NDArray[np.void]:
    vectors = vectors - vectors[:WORDS].mean(0)
    components = vectors @ np.linalg.eigh(vectors[:COMMON].T @ vectors[:COMMON])[1][:, ::-1]
    small = whitened(components[:, :DIMENSIONS], WHITENING)
    spreads = np.sqrt((small**2).mean(1))
    # Sixteen levels lose least of a normal distribution at about a third of its spread apart.
    levels = np.clip(np.floor(3 * small / spreads[:, None]) + 8, 0, 15).astype(np.uint8)
    rows = np.zeros(len(texts), PIECE)
    rows["key"] = word_keys(fold("\n".join(texts)).split("\n"))
    rows["gloss"] = [term_key(gloss) % 2**32 for gloss in glosses(texts, components)]
    rows["length"] = np.clip(np.rint(64 * spreads / spreads[:COMMON].mean()), 1, 255)
    rows["levels"] = levels[:, : DIMENSIONS // 2] << 4 | levels[:, DIMENSIONS // 2 :]
    return rows


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    words, inner = entries(tokenizer)
    alone = [
        [tokenizer.cls_token_id, piece, tokenizer.sep_token_id]
        for piece in tokenizer.convert_tokens_to_ids(inner)
    ]
    vectors = embed(tokenizer(words)["input_ids"] + alone)
    path = Path(__file__).parent.parent / "detection" / "fitted" / TABLE_FILE
    np.save(path, table([*words, *(INSIDE + piece for piece in inner)], vectors))


if __name__ == "__main__":
    main()
