"""Running a plan on the cores of this machine."""
