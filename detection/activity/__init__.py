"""The few facts about each post and day that summaries read, so that they need not read the journal."""
