"""The default method. Its triggers are a story told in threads, a troubled crowd and a troubled chorus."""
