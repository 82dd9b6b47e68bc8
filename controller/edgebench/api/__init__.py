"""What edgebench does, with no parsing and no printing. `public` offers it to Python, and `cli` to a shell."""
