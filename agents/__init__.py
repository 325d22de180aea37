"""The faust app and its agents: thin shells that move batches and checkpoint."""
