"""CasADi expressions, and their compilation to machine code."""
