"""Rigid bodies and the soft-step contact solver."""
