"""The triggers, which propose candidates and decide nothing."""
