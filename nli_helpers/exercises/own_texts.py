"""Checkers for notebook 10."""
