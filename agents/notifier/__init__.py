"""The notifier agent. `rules` decide, `processor` stores what they decide, and `courier` delivers it."""
