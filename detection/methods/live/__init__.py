"""The default method: what is done with the candidates that the triggers propose."""
