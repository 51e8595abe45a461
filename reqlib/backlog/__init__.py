"""Triage: a user's backlog, read, judged, ranked and written back."""
