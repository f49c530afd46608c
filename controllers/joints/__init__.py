"""Controllers that drive the joints of any robot."""
