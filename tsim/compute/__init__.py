"""Taichi start-up, lane arithmetic and the packed arrays that kernels work on."""
