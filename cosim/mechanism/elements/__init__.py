"""Everything that acts on a mechanism. Each kind of element is one file, and knows no plant."""
