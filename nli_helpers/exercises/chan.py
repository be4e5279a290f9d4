"""Checkers for notebooks 07 and 08."""
