"""The notifier agent. `rules` and `paged_incident` decide, `processor` stores, and `sender` delivers.

`digests` sends summaries, at the times that `schedule` gives. `mentions` sends the uses of followed words,
which `gathering` groups into messages.
"""
