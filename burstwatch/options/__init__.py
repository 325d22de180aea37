"""The flags that several commands share. These load little, so that `--help` is quick."""
