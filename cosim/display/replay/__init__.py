"""The 3D replay in a page: scenes packed as arrays, and the WebGL script that draws them."""
