"""What happened on a board in some days: one computation behind the command, the digest and the page."""
