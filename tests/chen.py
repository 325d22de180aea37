"""Chen 2009 in the plainest Python, to hold the product's incremental and compiled code against."""

from itertools import combinations, groupby
from math import inf, log
from statistics import correlation, mean, stdev


def segments(counts):
    """Each segment as (first day, days, Sum, Dev)."""
    runs = [list(run) for is_on, run in groupby(range(len(counts)), lambda day: counts[day] > 0) if is_on]
    sums = [sum(counts[day] for day in run) for run in runs]
    devs = [max(-1, min(1, (each - mean(sums)) / stdev(sums))) if len(set(sums)) > 1 else 0 for each in sums]
    return [(run[0], len(run), total, dev) for run, total, dev in zip(runs, sums, devs, strict=True)]


def dev_vector(counts):
    vector = [0.0] * len(counts)
    for first, days, _, dev in segments(counts):
        vector[first : first + days] = [dev] * days
    return vector


def score(counts, least_sum, least_dev):
    """Of the best bursty segment, or None."""
    bursty = [(total, dev) for _, _, total, dev in segments(counts) if total > least_sum and dev > least_dev]
    return max((0.16 * log(total) + dev for total, dev in bursty), default=None)


def figure_1(ranked, devs, places, max_cost=2.4):
    def cost(group):
        pairs = list(combinations(group, 2))
        if any(len(set(devs[feature])) == 1 or not places[feature] for feature in group):
            return inf
        alike = min(round(correlation(devs[a], devs[b]), 9) for a, b in pairs)
        shared = min(len(places[a] & places[b]) / min(len(places[a]), len(places[b])) for a, b in pairs)
        return 1 / (alike * shared) if alike > 0 and shared > 0 else inf

    left, groups = list(ranked), []
    while left:
        groups.append(group := [left.pop(0)])
        while left and cost([*group, best := min(left, key=lambda other: cost([*group, other]))]) < max_cost:
            group.append(best)
            left.remove(best)
    return groups
