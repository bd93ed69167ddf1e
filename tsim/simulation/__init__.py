"""Scene describes, Simulation runs."""
