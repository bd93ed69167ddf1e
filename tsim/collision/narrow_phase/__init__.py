"""Finding where those pairs touch, and where bodies touch the ground."""
