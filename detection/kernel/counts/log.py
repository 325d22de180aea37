"""The log of recent posts, with chains by voice, by thread and by term.

A voice is an author, except that a near copy of a recent post speaks with that post's voice. So an advert
pasted from twenty accounts is one voice. A voice adds to a term's fading counts only once in six hours.
"""

from detection.jit.compiled import inner
from detection.jit.prefetching import prefetch
from detection.jit.tables import NONE, Row, Rows, Sums, add, append, append_bytes, clear
from detection.kernel.counts.daily import field_key
from detection.kernel.counts.heat import update_mean, warm
from detection.kernel.memory import (
    ASKS,
    IN_BODY,
    IN_TITLE,
    IS_USER,
    NEW_FROM_VOICE,
    NEW_TO_THREAD,
    OPENS,
    Memory,
    Scratch,
)
from detection.records import DAY, HOUR
from detection.text.cleaning import whole_characters
from detection.text.scanning import has_question_mark
from detection.text.splitter import ID, TITLE, SplitPosts

# A thread can start or join a topic for this long, and the log reaches back at least as far.
WINDOW = 3 * DAY
# On a slow board a story takes longer. This is under a week, or the rounds of a weekly ritual would merge.
_SLOW_WINDOW, _SLOW_POSTS = 6.5 * DAY, 2000
VOICE_PAUSE = 6 * HOUR
EXCERPT_BYTES = 240
# Bounds the work that a very loud voice can cause.
_VOICE_DEPTH = 64
_COPY_TERMS = 6
_COPY_OVERLAP = 0.33
_COPY_HINT = 0.15
_COPY_DEPTH = 6
_COPY_WINDOW = DAY


@inner
def is_recent(memory: Memory, row: int) -> bool:
    age = memory.state[0].clock - memory.posts.rows[row].at
    return bool(age <= WINDOW or (age <= _SLOW_WINDOW and memory.posts.size[0] - row <= _SLOW_POSTS))


@inner
def first_recent(memory: Memory) -> int:
    """The first row that `is_recent`. All later ones are too."""
    low, high = 0, memory.posts.size[0]
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if is_recent(memory, middle) else (middle + 1, high)
    return low


@inner
def log_post(
    memory: Memory,
    scratch: Scratch,
    batch: SplitPosts,
    number: int,
    thread: int,
    author: int,
    opens: bool,
    found: Rows,
) -> int:
    """Appends the post and its tokens, and returns its row. `found` is what `count_terms` left."""
    row = append(memory.posts)
    post, source = memory.posts.rows[row], batch.posts[number]
    post.key = field_key(batch, number, ID)
    post.at, post.created_at = memory.state[0].clock, source.created_at
    post.author, post.thread, post.flags = author, thread, OPENS * opens
    post.first_token = memory.tokens.size[0]
    for place in range(source.end_term - source.first_term):
        if found[place] != NONE:
            term, feature = batch.terms[source.first_term + place], memory.features.rows[found[place]]
            token_row = append(memory.tokens)
            token = memory.tokens.rows[token_row]
            token.feature, token.post, token.previous = found[place], row, feature.latest
            token.flags = IN_TITLE * (opens and term.in_title > 0) | IN_BODY * (term.in_body > 0)
            # Marks the terms of the head, for the live method to weigh.
            token.weight = term.in_head
            feature.latest = token_row
    post.token_count = memory.tokens.size[0] - post.first_token
    post.voice = _voice(memory.posts.rows, memory.tokens.rows, post, scratch.third_sums)
    speaker, its_thread = memory.features.rows[post.voice], memory.threads.rows[thread]
    post.previous_of_voice, speaker.latest = speaker.latest, row
    post.previous_in_thread, its_thread.latest = its_thread.latest, row
    if opens:
        its_thread.opening = row
        post.flags |= ASKS * has_question_mark(batch.prose, source.title_start, source.body_start)
    _keep_text(memory, batch, number, post)
    return row


@inner
def _voice(posts: Rows, tokens: Rows, post: Row, shared: Sums) -> int:
    """The voice of the recent post that this one copies, or else its author."""
    voice: int = post.author
    if post.token_count < _COPY_TERMS:
        return voice
    # A copy's rarer terms were last used by its original. So if no post is the last user of several of the
    # terms, a deeper search is not worth its time.
    for depth in (1, _COPY_DEPTH):
        likeliest = _most_shared(posts, tokens, post, shared, depth)
        if likeliest == NONE:
            break
        if _is_copy(tokens, post, posts[likeliest], shared):
            return posts[likeliest].voice  # type: ignore[no-any-return]
    return voice


@inner
def _most_shared(posts: Rows, tokens: Rows, post: Row, shared: Sums, depth: int) -> int:
    """Among the last `depth` users of each of the body's terms, the recent post that is there most often."""
    clear(shared)
    for token in tokens[post.first_token : post.first_token + post.token_count]:
        earlier = token.previous if token.flags & IN_BODY else NONE
        for _ in range(depth):
            if earlier == NONE:
                break
            add(shared, tokens[earlier].post, 1.0)
            earlier = tokens[earlier].previous
    likeliest, most = NONE, max(2.0, _COPY_HINT * post.token_count)
    for row in shared.members[: shared.size[0]]:
        if shared.values[row] > most and post.at - posts[row].at < _COPY_WINDOW:
            likeliest, most = row, shared.values[row]
    return likeliest


@inner
def _is_copy(tokens: Rows, post: Row, original: Row, terms: Sums) -> bool:
    clear(terms)
    for token in tokens[post.first_token : post.first_token + post.token_count]:
        if token.flags & IN_BODY:
            add(terms, token.feature, 1.0)
    both, either = 0.0, float(terms.size[0])
    for token in tokens[original.first_token : original.first_token + original.token_count]:
        if token.flags & IN_BODY:
            both += terms.values[token.feature]
            either += 1 - terms.values[token.feature]
    return both >= _COPY_TERMS and both >= _COPY_OVERLAP * either


@inner
def _keep_text(memory: Memory, batch: SplitPosts, number: int, post: Row) -> None:
    bounds, source = batch.bounds, batch.posts[number]
    post.text = append_bytes(memory.texts, batch.raw, bounds[number, ID], bounds[number, TITLE])
    for field in range(TITLE):
        post.lengths[field] = bounds[number, field + 1] - bounds[number, field]
    title_end = source.body_start if post.flags & OPENS else source.title_start
    for field, start, end in (
        (TITLE, source.title_start, title_end),
        (TITLE + 1, source.body_start, source.body_end),
    ):
        cut = (
            end
            if end - start <= EXCERPT_BYTES
            else whole_characters(batch.prose, start, start + EXCERPT_BYTES)
        )
        append_bytes(memory.texts, batch.prose, start, cut)
        post.lengths[field] = cut - start


@inner
def warm_terms(memory: Memory, scratch: Scratch, post: Row) -> None:
    """Raises the fading counts of the terms that the post's voice has not used lately.

    Leaves just those terms in `scratch.warmed`.
    """
    state, posts, tokens = memory.state[0], memory.posts.rows, memory.tokens.rows
    # `said` answers two questions for each term. Its whole part counts the voice's uses within VOICE_PAUSE,
    # and it has a fraction if the voice has used the term in this thread.
    said, is_new_to_thread = scratch.second_sums, True
    clear(said)
    row = post.previous_of_voice
    for _ in range(_VOICE_DEPTH):
        if row == NONE or post.at - posts[row].at > WINDOW:
            break
        earlier = posts[row]
        prefetch(posts, earlier.previous_of_voice)
        is_new_to_thread &= earlier.thread != post.thread
        value = (post.at - earlier.at < VOICE_PAUSE) + (earlier.thread == post.thread) / (2 * _VOICE_DEPTH)
        if value:
            for token in tokens[earlier.first_token : earlier.first_token + earlier.token_count]:
                add(said, token.feature, value)
        row = earlier.previous_of_voice
    clear(scratch.warmed)
    for token in tokens[post.first_token : post.first_token + post.token_count]:
        value = said.values[token.feature]
        token.flags |= NEW_FROM_VOICE * (value == int(value))
        if value < 1:
            warm(memory.features.rows[token.feature], state.use)
            add(scratch.warmed, token.feature, 1.0)
    warm(state.volume, state.use)
    warm(memory.features.rows[post.voice], state.use)
    update_mean(state.terms_per_post, post.token_count)
    if is_new_to_thread:
        _visit(memory, post)


@inner
def _visit(memory: Memory, post: Row) -> None:
    post.flags |= NEW_TO_THREAD
    thread = memory.threads.rows[post.thread]
    if not post.flags & OPENS:
        thread.repliers = min(thread.repliers + 1, 0xFFFF)
    if thread.key and memory.features.rows[post.author].flags & IS_USER:
        visit = memory.visits.rows[append(memory.visits)]
        visit.feature, visit.thread, visit.day = post.author, post.thread, memory.state[0].today
