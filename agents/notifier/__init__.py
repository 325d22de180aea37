"""The notifier agent. `rules` and `story` decide, `processor` stores, and `courier` delivers.

`digests` adds the summaries by the `schedule`, and `mentions` the followed words by `gathering`.
"""
