"""Runs workflows: the recorder, model servers, tools and the sandbox."""
