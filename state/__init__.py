"""What survives a restart: the store contract, its Redis and SQLite versions, and the stored format."""
