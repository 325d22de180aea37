"""Model-written text from which the distress weights are fitted, and on which alerts are tested."""
