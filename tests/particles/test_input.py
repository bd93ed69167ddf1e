import math

import numpy as np
import pytest

import tsim

SHEET = (0, 0, 0), (1, 0, 0), (0, 1, 0)
REFUSED = {
    r"pairs\[1\] joins particle 2 to itself": lambda s: s.add_sticks([(0, 1), (2, 2)]),
    r"pairs\[1\] names particle 3, but the scene has particles 0 to 2": lambda s: s.add_sticks(
        [(0, 1), (3, 0)]
    ),
    r"pairs\[0\] names particle -1": lambda s: s.add_sticks([(0, -1)]),
    "pairs must be whole numbers": lambda s: s.add_sticks([(0, 1.5)]),
    "pairs must be two particle indices": lambda s: s.add_sticks([0, 1, 2]),
    "length of pair 1 must be from 0": lambda s: s.add_sticks([(0, 1), (1, 2)], length=[1, -1]),
    "compliance must be from 0": lambda s: s.add_sticks([(0, 1)], compliance=math.nan),
    "min_length 2, over its max_length 1": lambda s: s.add_sticks([(0, 1)], min_length=2, max_length=1),
    "a length, or else": lambda s: s.add_sticks([(0, 1)], length=1, max_length=1),
    "wrong way round along y: low is 200 and high is 10": lambda s: s.set_particle_bounds(
        (0, 200), (100, 10)
    ),
    "bounds' high must be": lambda s: s.set_particle_bounds((0, 0, 0), (1, math.nan, 1)),
    "position of particle 1 must be": lambda s: s.add_particles([(0, 0, 0), (0, math.inf, 0)]),
    r"positions must be \(x, y, z\)": lambda s: s.add_particles([(0, 0)]),
    "mass must be from": lambda s: s.add_particles((0, 0, 0), mass=0),
    "radius must be one number, or that for each of the 1 ": lambda s: s.add_particles(
        (0, 0, 0), radius=[1, 2]
    ),
    "not both": lambda s: s.add_particles((0, 0, 0), velocities=(1, 0, 0), previous_positions=(0, 0, 0)),
    r"pinned\[1\] is \[4, 0\], outside": lambda s: s.add_cloth(*SHEET, shape=(4, 4), pinned=[(0, 0), (4, 0)]),
    "shape must be 2 counts": lambda s: s.add_cloth(*SHEET, shape=(1, 4)),
    "no area": lambda s: s.add_cloth((0, 0, 0), (1, 0, 0), (2, 0, 0), shape=(4, 4)),
    "breaking_strain must be": lambda s: s.add_cloth(*SHEET, shape=(4, 4), breaking_strain=-1),
    "no length": lambda s: s.add_rope((0, 0, 0), (0, 0, 0)),
    "neither a CSS name": lambda s: s.add_ragdoll((0, 0, 0), colour="skin"),
    "count must be": lambda s: s.add_grains(0, (0, 0, 0)),
    "either body= or car=": lambda s: s.attach(0),
    "car 0, but the scene has none": lambda s: s.attach(0, car=0),
    "body must be a whole number from 0 to 0": lambda s: s.attach(0, body=1),
    "attach names particle 7": lambda s: s.attach([0, 7], body=0),
    "particle 1 is attached already": lambda s: s.attach([1, 1], body=0),
    "particle_substeps must be": lambda s: s.build(particle_substeps=0),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_input_is_named_and_changes_nothing(message):
    scene = tsim.Scene()
    scene.add_box((1, 1, 1), (0, 0, 0))
    scene.add_particles(np.eye(3))
    with pytest.raises(tsim.InputError, match=message):
        REFUSED[message](scene)
    assert scene.add_particles((0, 0, 0)) == 3 and scene.add_sticks((0, 3)) == 0 and not scene._attachments


def test_a_scene_without_particles_has_empty_arrays():
    sim = tsim.Scene().build(worlds=2)
    assert sim.particles.position.shape == sim.particles.velocity.shape == (2, 0, 3)
    assert sim.particles.broken.shape == (2, 0)
