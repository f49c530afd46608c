"""`margins`: how far a closed loop is from instability."""
