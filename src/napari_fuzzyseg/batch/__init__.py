"""Recipes, files, folders and images larger than memory."""
