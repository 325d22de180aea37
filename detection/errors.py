"""The one error that the command line shows as a single line, without a traceback."""


class BurstwatchError(Exception):
    """Something that the user can mend: a file, a setting, a server. The message names the cause."""
