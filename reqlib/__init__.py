"""Does this multi-agent LLM workflow help, which part of it helps, and at what cost?"""
