"""The default method. It has two triggers: a story told in several threads, and a troubled crowd."""
