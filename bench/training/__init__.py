"""What a job does: training and scoring. Everything here decides results."""
