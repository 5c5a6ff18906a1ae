"""The Batch widget: one recipe on a whole folder."""
