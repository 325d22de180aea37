"""A measurement beside its target, as a row of a Markdown table."""

from typing import NamedTuple

HEADER = "| Figure | Measured | Target | From |\n|---|---|---|---|"


class Figure(NamedTuple):
    name: str
    value: float
    # How the value and the target are written, such as "{:.1f} s".
    form: str
    source: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_missed(self) -> bool:
        return self.value < (self.at_least or 0) or self.value > (self.at_most or self.value)

    def __str__(self) -> str:
        bounds = ("≥", self.at_least), ("≤", self.at_most)
        target = "".join(f"{sign} {self.form.format(bound)}" for sign, bound in bounds if bound)
        verdict = ", missed" if self.is_missed else ""
        return f"| {self.name} | **{self.form.format(self.value)}** | {target}{verdict} | {self.source} |"


def ratio(name: str, ours: float, theirs: float, at_least: float | None = None) -> Figure:
    """Of two rates in posts per CPU-second."""
    return Figure(name, ours / theirs, "{:.2f}×", f"{ours:,.0f} against {theirs:,.0f} posts/s", at_least)
