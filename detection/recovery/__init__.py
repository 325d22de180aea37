"""Makes a running board of a stored one: by loading, by a rebuild, or from an older format."""
