"""The built-in robots: parameters, mechanisms and published equations."""
