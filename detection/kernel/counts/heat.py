"""Fading counts, and what they say of a term: how usual it is, and how far above that it stands.

A count that fades as exp(-age / tau) is kept at midnight's scale: a use adds exp(time since midnight / tau),
and the close of a day scales all counts down. So counting a use takes four additions and no exponential.
"""

from math import exp, log

from detection.jit.compiled import inner
from detection.jit.tables import Row
from detection.records import DAY, HOUR

# For this long a board has no usual level to speak of.
WARM_UP = 4 * DAY
# Until a board has a history, it is taken to have had this many posts in general language.
_IMAGINED_POSTS = 500
# A term's share on the board counts half when the board has had this many posts, and more from then on.
_DOUBTED_POSTS = 100
# About half of running text is stop words, which are no terms.
_TERM_SHARE = 2
# Even a term never seen is expected this often, so that one use is no burst.
LEAST_EXPECTED = 0.1
_MEAN_OVER = 1000


@inner
def is_warming_up(state: Row) -> bool:
    return bool(state.clock - state.born_at < WARM_UP)


@inner
def set_clock(state: Row, now: float) -> None:
    state.clock = now
    age, use = now - state.midnight, state.use
    use.hour, use.day, use.three_days, use.month = (
        exp(age / HOUR),
        exp(age / DAY),
        exp(age / (3 * DAY)),
        exp(age / (30 * DAY)),
    )
    # The usual leaves out the last three days, so that a burst does not hide itself. A new board has
    # little else, so it leaves out the last hour.
    is_new, earlier = is_warming_up(state), state.earlier
    earlier.month, earlier.three_days, earlier.hour = (
        1 / use.month,
        (not is_new) / use.three_days,
        is_new / use.hour,
    )


@inner
def warm(heat: Row, use: Row) -> None:
    heat.hour += use.hour
    heat.day += use.day
    heat.three_days += use.three_days
    heat.month += use.month


@inner
def rescale(heat: Row, use: Row) -> None:
    """Brings a count to the scale of the present, at which a use adds 1."""
    # Arithmetic on numbers too small for a float's exponent is very slow, so they become 0, with no branch.
    heat.hour = heat.hour * (heat.hour > 1) / use.hour
    heat.day = heat.day * (heat.day > 1e-6) / use.day
    heat.three_days = heat.three_days * (heat.three_days > 1e-6) / use.three_days
    heat.month /= use.month


@inner
def _earlier(heat: Row, factors: Row) -> float:
    count: float = (
        heat.month * factors.month - heat.three_days * factors.three_days - heat.hour * factors.hour
    )
    return max(0.0, count)


@inner
def earlier_posts(state: Row) -> float:
    return _earlier(state.volume, state.earlier)


@inner
def usual_share(state: Row, feature: Row) -> float:
    """The share of the board's posts that usually hold the feature."""
    posts, imagined = (
        earlier_posts(state),
        _IMAGINED_POSTS * _TERM_SHARE * feature.prior * state.terms_per_post.value,
    )
    seen = _earlier(feature, state.earlier) / (posts + _DOUBTED_POSTS)
    return seen + (imagined + 0.5) / (posts + _IMAGINED_POSTS)  # type: ignore[no-any-return]


@inner
def last_day(state: Row, feature: Row) -> tuple[float, float]:
    """Observed and expected uses in about the last 24 hours."""
    posts = state.volume.day / state.use.day
    return feature.day / state.use.day, posts * usual_share(state, feature) + LEAST_EXPECTED


@inner
def surprise(observed: float, expected: float) -> float:
    """The log-likelihood ratio of a Poisson count above its expectation."""
    return observed * log(observed / expected) - observed + expected if observed > expected else 0.0


@inner
def burst_strength(state: Row, feature: Row) -> float:
    """G: the feature's surprise over the last hour or the last day, whichever is greater."""
    share = usual_share(state, feature)
    use, volume = state.use, state.volume
    return max(
        surprise(feature.hour / use.hour, volume.hour / use.hour * share + LEAST_EXPECTED),
        surprise(feature.day / use.day, volume.day / use.day * share + LEAST_EXPECTED),
    )


@inner
def lasting_strength(state: Row, feature: Row) -> float:
    """The same, or that of the last three days, which a slow board needs."""
    expected = state.volume.three_days / state.use.three_days * usual_share(state, feature) + LEAST_EXPECTED
    return max(burst_strength(state, feature), surprise(feature.three_days / state.use.three_days, expected))


@inner
def update_mean(mean: Row, value: float) -> None:
    mean.count = min(mean.count + 1, _MEAN_OVER)
    mean.value += (value - mean.value) / mean.count
