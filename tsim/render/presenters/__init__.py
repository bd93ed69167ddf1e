"""Turning the list of triangles into pixels."""
