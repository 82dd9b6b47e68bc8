"""All that is derived from a journal: statistics, energy, findings and explanations."""
