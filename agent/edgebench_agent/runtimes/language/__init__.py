"""What the runtimes of language models share."""
