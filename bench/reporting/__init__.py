"""Tables and figures. Each is a function of stored results; nothing here imports torch."""
