"""`compare --log`: a measured log as one more run."""
