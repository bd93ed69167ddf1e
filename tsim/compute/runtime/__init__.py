"""Devices, kernels, buffers and their caches. Taichi's private Python calls are all made from here."""
