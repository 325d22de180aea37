"""What becomes of an emergency: people's decisions, the all-clear, and what a dismissal teaches."""
