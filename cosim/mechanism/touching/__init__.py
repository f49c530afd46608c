"""Where two shapes touch: gaps, normals and points of contact, as expressions."""
