"""From YAML to a list of cases."""
