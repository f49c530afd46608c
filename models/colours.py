"""The colours that the robots' looks share."""

from cosim.mechanism.shapes import Colour

ALUMINIUM: Colour = (0.78, 0.8, 0.83, 1.0)
BLUE: Colour = (0.1, 0.36, 0.72, 1.0)
BRASS: Colour = (0.88, 0.67, 0.22, 1.0)
CARBON: Colour = (0.13, 0.14, 0.16, 1.0)
GLASS: Colour = (0.4, 0.68, 0.95, 0.25)
GREEN: Colour = (0.08, 0.5, 0.28, 1.0)
ORANGE: Colour = (1.0, 0.45, 0.08, 1.0)
RED: Colour = (0.85, 0.18, 0.14, 1.0)
RUBBER: Colour = (0.11, 0.12, 0.14, 1.0)
STEEL: Colour = (0.36, 0.39, 0.44, 1.0)
