"""How each kind of site writes a post. Pure mappings, shared by the file readers and the live sources.

A mapping returns None for an item that is no post, and raises InvalidRecord for one that is broken.
"""
