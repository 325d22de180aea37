"""The notifier agent. `rules` and `story` decide, `processor` stores, and `courier` delivers."""
