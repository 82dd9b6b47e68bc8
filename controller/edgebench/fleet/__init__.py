"""Running a plan on many hosts and following their journals."""
