"""Both papers as pure code: posts and ticks in, messages out."""
