"""Scoring: victims judge stored images, and no attack grades itself."""
