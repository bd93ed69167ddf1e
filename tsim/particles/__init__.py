"""Verlet particles: they store no velocity, collide by projection and are related by constraints."""
