"""From settings to a graph of jobs."""
