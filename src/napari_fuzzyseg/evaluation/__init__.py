"""Scores, class matching, comparison and measurements."""
