"""Reads and writes users' own backlog files."""
