"""What is asked, and how it is scored."""

# Task names whose module serves several of them.
SERVED_BY: dict[str, str] = {}
