"""Corrections of classes, whose number stands for any number of islands."""
