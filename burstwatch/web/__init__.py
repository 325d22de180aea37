"""One view of the topics, served live with a JSON API under it, or written as a report in one file."""
