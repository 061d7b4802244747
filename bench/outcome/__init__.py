"""What a run found, read from its records. Nothing here needs torch or the weights."""
