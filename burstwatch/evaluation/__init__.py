"""The experiments of both papers, on a user's own labelled data."""
