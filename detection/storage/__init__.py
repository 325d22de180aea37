"""What a board hands to the store: its facts, its journal, its counts and its derived state."""
