"""A scene with one of everything that particles can do, large enough for a team of threads."""

import hashlib

import tsim


def drapery():
    """A flag on a pole, a sheet on one pin and a few ropes, in gusts, between walls and over a slope."""
    scene = tsim.Scene(tsim.Stage.plane(slope_deg=3))
    scene.set_wind((2, 0, 0), gusts=2)
    scene.set_particle_bounds((-5, -5), (4.1, 5))
    pole = [(row, 0) for row in range(32)]
    scene.add_cloth((3, 0, 1), (0, 0, 1), (0, 1, 0), shape=(32, 8), pinned=pole, drag=2)
    scene.add_cloth((3, -3, 0.5), (1, 0, 0), (0, 1, 0), shape=(19, 13), pinned=[0], drag=1, bending=0.1)
    for rope in range(17):
        scene.add_rope((-3, rope / 10, 1), (-4, rope / 10, 1), segments=4, pinned=[0])
    return scene


def everything():
    scene = drapery()
    corners = [(0, 0), (0, -1), (-1, 0), (-1, -1)]
    options = {"compliance": 1e-4, "breaking_strain": 0.1, "drag": 1}
    scene.add_cloth((-1, -1, 1.5), (2, 0, 0), (0, 2, 0), shape=(40, 40), pinned=corners, **options)
    scene.add_grains(450, (0, 0, 0.05))
    scene.add_ragdoll((1.5, 0, 0.2), velocity=(-3, 0, 0))
    scene.add_sphere(0.3, (0, 0, 2), mass=30, velocity=(0, 0, -3))
    crate = scene.add_box((0.4, 0.4, 0.4), (0, 2, 1), mass=5)
    scene.attach(scene.add_rope((0, 0.5, 1.3), (0, 1.8, 1), pinned=[0])[-1], body=crate)
    return scene


def fingerprint(sim, world=0):
    arrays = sim.particles.position, sim.particles.velocity, sim.particles.broken, sim.bodies.position
    return hashlib.sha256(b"".join(array[world].tobytes() for array in arrays)).hexdigest()


def after_a_while(device):
    sim = everything().build(device=device)
    sim.step(40)
    return fingerprint(sim)
