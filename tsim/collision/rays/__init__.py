"""Casting rays, a lane group at a time."""
