"""The third trigger: a bursting term whose latest users sound troubled, wherever they write.

On a busy board there is always a crowd, and an incident shows only as a word that many use at once.
"""

from detection.compiled import inner
from detection.live.story import has_voice
from detection.live.tuning import Tuning
from detection.live.witnesses import REACH
from detection.memory import TOLD, Memory, Scratch
from detection.tables import NONE, add, clear, rank
from detection.topics.tone import chorus_cue, tone_of

_LEAST_VOICES = 6
_MOST_VOICES = 24
_DEPTH = 64


@inner
def hear_chorus(memory: Memory, scratch: Scratch, term: int, tuning: Tuning) -> bool:
    """Says whether the term's latest voices report trouble, and leaves them in `scratch.crowd`."""
    posts, tokens, crowd = memory.posts.rows, memory.tokens.rows, scratch.crowd
    crowd.size[0] = 0
    clear(scratch.posts)
    token, told = memory.features.rows[term].latest, 0
    for _ in range(_DEPTH):
        if token == NONE or crowd.size[0] == _MOST_VOICES:
            break
        row, token = tokens[token].post, tokens[token].previous
        post, thread = posts[row], memory.threads.rows[posts[row].thread]
        if memory.state[0].clock - post.at > REACH:
            break
        if post.flags & TOLD or thread.is_told:
            told += 1
        elif not has_voice(posts, crowd, post.voice):
            rank(crowd, _MOST_VOICES, row, post.news + post.witness)
            add(scratch.posts, row, 1.0)
    if crowd.size[0] < max(_LEAST_VOICES, 2 * told):
        return False
    finding = scratch.finding[0]
    finding.tied = 1
    finding.crowd_cue = chorus_cue(tone_of(memory, scratch.posts)) + tuning.cue_shift
    return bool(finding.crowd_cue >= 0)
