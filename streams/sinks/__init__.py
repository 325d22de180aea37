"""Where notifications go: a JSON webhook, a pager, or any service that Apprise knows."""
