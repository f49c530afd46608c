"""`cosim new`: a first scenario, guessed from a robot's file."""
