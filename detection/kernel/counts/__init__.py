"""What both methods share: per-day and fading counts, the log of recent posts, and frequency segments."""
