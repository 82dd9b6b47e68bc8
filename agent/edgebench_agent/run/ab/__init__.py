"""The job that measures two versions against each other, in pairs of fresh processes."""
