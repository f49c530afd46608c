"""The 3D scene of a result, shared by the browser, the video and the live view."""
