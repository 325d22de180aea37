"""Live sources. `settings` and `health` are light to import; `runner` brings in aiohttp."""
