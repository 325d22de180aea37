"""From settings to a running process: servers, the pipeline, its log and its end."""
