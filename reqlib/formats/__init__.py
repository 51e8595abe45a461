"""A user's file, in any supported format, as tables of text."""
