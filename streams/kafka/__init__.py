"""The broker of a cluster."""
