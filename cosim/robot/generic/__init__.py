"""A robot made from any mechanism, with no code of its own."""
