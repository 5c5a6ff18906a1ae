"""A reader and a writer for each format, recipe files, and atomic writes."""
