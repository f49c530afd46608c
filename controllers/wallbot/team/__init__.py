"""Wall robots that erase what a camera shows them, each under its own copy of one controller."""
