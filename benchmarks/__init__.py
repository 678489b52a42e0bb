"""Measurements of speed, agreement, precision and memory. Run each with python -m."""
