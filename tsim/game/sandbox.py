"""A scene to play with: pausing it, holding its bodies and shooting at it. No window is needed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tsim.collision.material import Material
from tsim.constants import FRAME, MAX_SPEED
from tsim.game.clock import Clock
from tsim.render.instances import rotations
from tsim.render.pose_reader import PoseReader
from tsim.render.poses import Poses
from tsim.scene.scene_file import SceneFile
from tsim.simulation.simulation import Scene

Array = NDArray[np.float64]
BALLS = 12
"""In the pool. The next shot takes the oldest."""
BALL_MATERIAL = Material(restitution=0.3)
_HOLD_RATE = 14.0
"""1/s at which a held point closes on the hand: quick enough to throw with."""
_HOLD_STRENGTH = 150.0
"""m/s² at most, so that a held body cannot be forced through a wall."""
_HOLD_DAMPING = 0.08
"""Of a held body's spin, lost in each frame, so that it hangs and does not swing for ever."""
_PINCH_STRENGTH = 80.0
"""m/s² at most for a held particle, so that cloth tears when it is pulled, not when it is touched."""
_PINCH_ANGLE = 0.015
"""Radians by which the pointer may miss a particle."""
_MOST_FRAMES = 4
"""For one picture. A scene that is too heavy runs slowly, and the window stays alive."""


@dataclass
class Pinch:
    """A particle that is held. It is a moving pin meanwhile."""

    particle: int
    distance: float
    hand: Array


@dataclass
class Grip:
    body: int
    arm: Array
    """From its centre of mass to the held point, in its own axes."""
    distance: float
    """Of the hand along the mouse's ray."""
    hand: Array


class Sandbox:
    """It adds a pool of balls to the file's scene, sized to suit the bodies there."""

    def __init__(self, file: SceneFile[Scene], device: str = "auto", seed: int = 0) -> None:
        self.file, scene = file, file.scene
        loose = [(body._shape.volume, body.mass) for body in scene.bodies if body.mass < np.inf]
        volume, mass = np.median(loose or [(0.2, 1.0)], axis=0)
        ball = {"mass": 6 * mass, "active": False, "material": BALL_MATERIAL, "colour": "#2b303b"}
        self._balls = scene.add_sphere(0.6 * np.cbrt(volume), np.zeros((BALLS, 3)), **ball)
        self.sim = scene.build(**file.options, device=device, seed=seed)
        used = {*file.users, file.ground_material}
        self.materials = {name: material for name, material in file.materials.items() if name in used}
        self.paused, self.pace = False, 1.0
        self.grip: Grip | Pinch | None = None
        self._clock, self._shots, self._read_poses = Clock(), 0, PoseReader(self.sim)
        self._before = self._now = self._read_poses()

    @property
    def poses(self) -> Poses:
        """At the present moment, which lies between two frames."""
        return self._now if self.paused else self._before.toward(self._now, self._clock.share)

    @property
    def particles(self) -> tuple[Array, NDArray[np.bool_]]:
        """Their positions at that moment, and which sticks are broken."""
        position, broken = self.sim.particles._of(0)
        lag = 0 if self.paused else (1 - self._clock.share) * FRAME
        return position - self.sim.particles.velocity[0] * lag, broken

    def advance(self, seconds: float, before_frame: Callable[[], None] = lambda: None) -> int:
        """Let this much time pass on the wall's clock. Gives the frames that were stepped."""
        frames = 0 if self.paused else min(self._clock.frames(seconds * self.pace), _MOST_FRAMES)
        for _ in range(frames):
            before_frame()
            self.step()
        return frames

    def step(self) -> None:
        if isinstance(self.grip, Pinch):
            self._lead(self.grip)
        elif self.grip:
            self._pull(self.grip)
        self.sim.step()
        self._before, self._now = self._now, self._read_poses()

    def restart(self) -> None:
        """Gravity and the materials stay as they have been set."""
        self.sim.reset()
        self.grip, self._shots = None, 0
        self._before = self._now = self._read_poses()

    def set_material(self, name: str, material: Material) -> None:
        self.materials[name] = material
        self.sim.bodies._set_material(
            material, self.file.users.get(name, []), name == self.file.ground_material
        )

    def shoot(self, origin: Array, direction: Array, speed: float) -> None:
        ball = self._balls[self._shots % BALLS]
        self._shots += 1
        start = origin + direction * 6 * self.sim.scene.bodies[ball]._shape.radius
        flight = {"position": start, "velocity": direction * speed, "angular_velocity": (0, 0, 0)}
        self.sim.bodies.set(**flight, active=True, where=self._only(ball))
        self._before = self._now = self._read_poses()

    def grab(self, origin: Array, direction: Array) -> bool:
        """Take hold of what a ray meets first, if that is loose. It sees through hidden bodies."""
        self.release()
        distance = 0.0
        for _ in range(len(self.file.hidden) + 1):
            hit = self.sim.raycast(origin + direction * distance, direction)
            body, distance = int(hit.index[0, 0]), distance + float(hit.distance[0, 0])
            if hit.kind[0, 0] != "body" or body not in self.file.hidden:
                break
            distance += 1e-3
        if self._pinch(origin, direction, distance):
            return True
        if hit.kind[0, 0] != "body" or self.sim.scene.bodies[body].mass == np.inf:
            return False
        point, (centre, axes) = origin + direction * distance, self._pose(body)
        self.grip = Grip(body, axes.T @ (point - centre), distance, point)
        return True

    def _pinch(self, origin: Array, direction: Array, reach: float) -> bool:
        """Take the free particle that is nearest to a ray, unless it is hidden behind `reach`."""
        if not (particles := self.sim.particles):
            return False
        spans, radius = particles.position[0] - origin, particles._records().radius[0]
        along = spans @ direction
        miss = np.linalg.norm(spans - along[:, None] * direction, axis=1) - radius
        near = (miss < np.maximum(_PINCH_ANGLE * along, 0.08)) & (along > 0) & (along - radius < reach + 0.05)
        if not (near := np.flatnonzero(near & ~particles.pinned[0])).size:
            return False
        chosen = int(near[np.argmin(along[near] + 10 * np.maximum(miss[near], 0))])
        self.grip = Pinch(chosen, float(along[chosen]), origin + direction * along[chosen])
        return True

    def _lead(self, pinch: Pinch) -> None:
        velocity = self.sim.particles.velocity[0, pinch.particle]
        change = _HOLD_RATE * (pinch.hand - self.held_point(pinch)) - velocity
        velocity += change * min(_PINCH_STRENGTH * FRAME / (np.linalg.norm(change) + 1e-12), 1)
        self.sim.particles.set(pinned=True, velocity=velocity, where=self._only_particle(pinch))

    def _only_particle(self, pinch: Pinch) -> NDArray[np.bool_]:
        return np.arange(len(self.sim.particles))[None] == pinch.particle

    def move_hand(self, origin: Array, direction: Array, push: float = 0.0) -> None:
        """Along another ray, and `push` steps further away."""
        if self.grip:
            self.grip.distance = min(max(self.grip.distance * 1.05**push, 0.5), 5000)
            self.grip.hand = origin + direction * self.grip.distance

    def release(self) -> None:
        """The body keeps its speed, which is how it is thrown."""
        if isinstance(self.grip, Pinch):
            self.sim.particles.set(pinned=False, where=self._only_particle(self.grip))
        self.grip = None

    def held_point(self, grip: Grip | Pinch) -> Array:
        if isinstance(grip, Pinch):
            return self.sim.particles.position[0, grip.particle]
        centre, axes = self._pose(grip.body)
        return centre + axes @ grip.arm

    def _pose(self, body: int) -> tuple[Array, Array]:
        return self._now.body_position[body], rotations(self._now.body_orientation[[body]])[0]

    def _only(self, body: int) -> NDArray[np.bool_]:
        return np.arange(len(self.sim.bodies))[None] == body

    def _pull(self, grip: Grip) -> None:
        """Give the held point the velocity that takes it toward the hand."""
        bodies = self.sim.bodies
        entry = self.sim.scene.bodies[grip.body]
        (centre, axes) = self._pose(grip.body)
        arm, spin = axes @ grip.arm, bodies.angular_velocity[0, grip.body]
        # The swing about the held point is damped, and that point's own velocity left as it is.
        linear = bodies.velocity[0, grip.body] + np.cross(spin, arm) * _HOLD_DAMPING
        spin = spin * (1 - _HOLD_DAMPING)
        velocity = linear + np.cross(spin, arm) + self.sim.gravity * (FRAME / 2)
        lever = np.cross(np.eye(3), arm)
        give = np.eye(3) + lever @ axes @ np.linalg.inv(entry._shape.unit_inertia) @ axes.T @ lever.T
        change = np.linalg.solve(give, _HOLD_RATE * (grip.hand - centre - arm) - velocity)
        change *= min(_HOLD_STRENGTH * FRAME / (np.linalg.norm(change) + 1e-12), 1)
        where = self._only(grip.body)
        linear, spin = np.clip([linear, spin], -MAX_SPEED, MAX_SPEED)
        bodies.set(velocity=linear, angular_velocity=spin, where=where)
        bodies.push(impulse=change * entry.mass, point=centre + arm, where=where)
