"""The wall robot: a whiteboard eraser on two wheels, held on by a magnet."""
