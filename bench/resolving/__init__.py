"""From what a user asks for to complete, checked settings."""
