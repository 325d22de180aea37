"""Words to follow: finds their uses, and tells each once a thread."""
