"""Reading and writing users' own files."""
