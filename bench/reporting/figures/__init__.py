"""Figures. They use no pyplot state, so a user's own plots are untouched."""
