"""Generated series of the three types."""

from random import Random

from detection.classifier.fitting import Example

# The level before the event, the power that its first day adds, and how much of that each day keeps.
SHAPES = {"emergency": (0, 60, 0.7), "popular": (4, 2, 1.0), "general": (0, 4, 0.2)}


def labelled_series(seed, each=20):
    random = Random(seed)

    def noisy(power):
        return float(round(power * random.uniform(0.6, 1.4)))

    return [
        Example(
            values=[noisy(level + burst * kept**day) for day in range(30)],
            before=[noisy(level) for _ in range(7)],
            type=kind,
            group=f"{kind} {number // 2}",
        )
        for kind, (level, burst, kept) in SHAPES.items()
        for number in range(each)
    ]
