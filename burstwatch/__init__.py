"""The face of the product: command line, settings, web page and demo."""
