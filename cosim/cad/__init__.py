"""Reading what CAD programs export."""
