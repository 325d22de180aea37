"""What the command `check` tries."""
