"""Copying worlds out of a simulation, and back from memory or from a file."""
