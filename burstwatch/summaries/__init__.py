"""The command `summary`: where its posts come from, and how it looks in a terminal and as a report."""
