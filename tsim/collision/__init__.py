"""Shapes, and finding where they touch."""
