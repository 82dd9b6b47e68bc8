"""What runs a case's work: how to find its devices, wait for them and time them."""
