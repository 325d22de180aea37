"""What both methods do with a topic once they have found it: describe it, follow it and close it."""
