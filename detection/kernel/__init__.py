"""The compiled loop over a board's posts: it counts, searches and judges, in tables of fixed-width rows."""
