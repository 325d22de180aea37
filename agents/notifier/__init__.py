"""The notifier agent. `rules` and `paged_incident` decide, `processor` stores, and `sender` delivers.

`digests` adds the summaries by the `schedule`, and `mentions` the followed words by `gathering`.
"""
