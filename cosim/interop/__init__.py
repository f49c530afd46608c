"""Names that FMUs exported by earlier releases import."""
