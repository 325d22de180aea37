"""Why a term or a user is bursty, for the command `explain` and for the page."""
