"""Helps triggers say why they fired."""

from collections.abc import Mapping
from math import ceil, exp


def count(log_count: float) -> int:
    return round(exp(log_count))


def within(features: Mapping[str, float]) -> str:
    """The time from a candidate's first post until now."""
    hours = max(exp(features["span"]) - 0.1, 0)
    amount, unit = (
        (60 * hours, "minute") if hours < 1.5 else (hours, "hour") if hours < 48 else (hours / 24, "day")
    )
    whole = max(1, ceil(round(amount, 2)))
    return f"within {whole} {unit}{'s' * (whole > 1)}"
