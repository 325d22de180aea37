"""Incidents as people see and answer them, for the API and the command line."""
