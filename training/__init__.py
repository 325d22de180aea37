"""Labels and model-written text that the shipped models are fitted on, and the scripts that make tables."""
