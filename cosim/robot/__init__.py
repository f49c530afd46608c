"""A mechanism with named signals, a start and, perhaps, published equations."""
