"""Control laws for the QBall 2."""
