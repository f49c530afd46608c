"""The least distance between links, on their real shapes."""
