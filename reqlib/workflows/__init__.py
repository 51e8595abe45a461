"""One small module a workflow; prompts are templates beside them."""
