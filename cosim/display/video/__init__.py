"""Pictures and films of a scene, drawn with no display or GPU."""
