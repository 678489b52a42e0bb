"""Classifiers: loading them, and making fast private copies."""
