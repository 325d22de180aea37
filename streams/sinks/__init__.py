"""Where notifications go: a JSON webhook, or any service that Apprise knows."""
