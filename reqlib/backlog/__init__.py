"""Reading and writing users' own files."""

from reqlib.backlog.reading import Backlog, Row, read

__all__ = ["Backlog", "Row", "read"]
