"""Making a road that can be driven from a noisy trace."""
