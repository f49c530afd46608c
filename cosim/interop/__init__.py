"""Other tools: FMI, python-control, SciPy and MATLAB files, and a plant in a loop of your own."""
