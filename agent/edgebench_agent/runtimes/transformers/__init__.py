"""Hugging Face's transformers. Its worker and devices are torch's."""
