"""Corrections of labels by clicks and drags, free of Qt."""
