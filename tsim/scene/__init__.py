"""Describing a world, in Python or in a file. Nothing here runs one."""
