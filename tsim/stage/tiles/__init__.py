"""Circuits that are typed as a grid of characters."""
