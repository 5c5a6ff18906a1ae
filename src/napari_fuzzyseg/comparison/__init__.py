"""Scores, matching, comparison, Find best, and the ranking of a data set."""
