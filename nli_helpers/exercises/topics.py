"""Checkers for notebook 09."""
