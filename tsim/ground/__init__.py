"""Terrain, surfaces and the road, as arrays and as queries for kernels."""
