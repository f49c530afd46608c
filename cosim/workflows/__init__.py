"""The work behind each command and each function of the API."""
