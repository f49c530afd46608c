"""What a controller is, and what it is given."""
