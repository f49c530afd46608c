"""Control laws and reference paths. They see measurements and models, never a plant."""
