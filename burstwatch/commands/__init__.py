"""One module for each command. Each imports its machinery when run, so that `--help` is instant."""
