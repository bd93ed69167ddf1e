"""`tsim.Viewer`: any simulation in a window, or as a picture."""

from __future__ import annotations

import io
import math
import time
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from tsim.compute.runtime import device
from tsim.constants import FRAME, LONGEST_CATCH_UP, MAX_COORDINATE, MAX_VIEWS, MIN_SHAPE_SIZE
from tsim.errors import InputError, unknown
from tsim.game.controls import Hands, Intent
from tsim.io.arguments import bounded, floats, switch, whole_number
from tsim.io.sealing import Sealed
from tsim.render.camera import FOLLOW_MODES, Follow, Orbit, View
from tsim.render.particles import ParticleLooks
from tsim.render.pose_reader import PoseReader
from tsim.render.poses import Cast, Poses
from tsim.render.renderer import Renderer
from tsim.simulation.simulation import Simulation
from tsim.ui.window.offscreen import Offscreen
from tsim.ui.window.opening import open_window

if TYPE_CHECKING:
    from tsim.ui.window.window import Window

CAMERAS = ("auto", *FOLLOW_MODES, "orbit")


class Viewer(Sealed):
    """Shows one world of a simulation, in a window or in a notebook. It only looks: the script steps.

        with tsim.Viewer(sim) as viewer:
            while viewer.draw():
                sim.cars.drive(**viewer.controls())
                sim.step()

    Args:
        sim: The simulation.
        world: The index of the world to show.
        camera: "chase", "high" or "bonnet" to follow the first car; "orbit"; or two points (eye, target) in
            m. "auto" chases if there is a car. The mouse moves the last two kinds, and C changes camera.
        size: Width and height in pixels.
        show: Whether to open a window. Without one it needs no display: use `image`.
    """

    _INSTEAD: ClassVar = {"": "Give a Viewer its options when it is made"}

    def __init__(
        self,
        sim: Simulation,
        *,
        world: int = 0,
        camera: str | tuple[ArrayLike, ArrayLike] = "auto",
        size: tuple[int, int] = (1280, 720),
        show: bool = True,
    ) -> None:
        if not isinstance(sim, Simulation):
            raise InputError(f"a Viewer shows a Simulation, as Scene.build gives, not {sim!r:.60}")
        self._world, show = whole_number("world", world, 0, sim.worlds - 1), switch("show", show)
        self._sim, self._offscreen = sim, Offscreen(size)
        self._renderer = Renderer(sim.scene.stage, Cast.of(sim.scene))
        self._particles, self._read_poses = ParticleLooks(sim.scene), PoseReader(sim, self._world)
        self._camera = self._choose(camera)
        self._seen, self._jumps = sim.world_time[self._world], sim._jumps[self._world]
        """The world's time in the last picture, and how often it had been reset or restored by then."""
        self._drawn, self._due = sim.time, time.perf_counter()
        """The simulation's time at the last `draw`, and the clock's time to which that belonged."""
        self._shown_at = -math.inf
        self._closed = False
        self._hands = [(Hands(), sim.time - FRAME) for _ in range(MAX_VIEWS)]
        self._intents: list[Intent] = []
        self._window: Window | None = None
        if show:
            self._open()

    def _open(self) -> None:
        self._window = open_window("tsim", self._offscreen.size)
        from tsim.game.settings import load_settings
        from tsim.ui.window.input import Input

        self._input = Input(load_settings([]), 1)

    def _choose(self, camera: Any) -> Follow | Orbit:
        cars = len(self._renderer.cast.cars)
        if not isinstance(camera, str):
            if (points := floats("camera", camera)).shape != (2, 3):
                raise InputError(f"camera must be a name or two points (eye, target), not {camera!r:.60}")
            eye, target = bounded("a camera's eye and target", points, -MAX_COORDINATE, MAX_COORDINATE, "m")
            if math.dist(eye, target) < MIN_SHAPE_SIZE:
                raise InputError("a camera's eye and target must be apart")
            return Orbit.looking(eye, target)
        if camera not in CAMERAS:
            raise InputError(unknown("camera", camera, CAMERAS))
        if camera == "orbit" or (camera == "auto" and not cars):
            return self._renderer.overview(self._read_poses(), self._sim.particles._of(self._world)[0])
        if not cars:
            raise InputError(f'camera "{camera}" follows a car, and the scene has none')
        return Follow("chase" if camera == "auto" else camera)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._window:
            self._window.destroy()
        self._window, self._closed = None, True
        with device.turn:
            self._offscreen.close()

    def _turn_to(self, world: int) -> None:
        if world != self._world:
            self._world, self._read_poses, self._jumps = world, PoseReader(self._sim, world), -1

    def _look(self) -> tuple[Poses, View]:
        sim, world = self._sim, self._world
        with sim._turn:
            now, jumps = sim._world_frames[world] * FRAME, sim._jumps[world]
            poses = self._read_poses(now)
            self._particles.draw(self._renderer.overlay, *sim.particles._of(world))
        if jumps != self._jumps:  # Nothing of the world's earlier life may show.
            self._renderer.forget()
            if isinstance(self._camera, Follow):
                self._camera = Follow(self._camera.mode)
        seconds, self._seen, self._jumps = abs(now - self._seen), now, jumps
        if isinstance(self._camera, Orbit):
            return poses, self._camera.view()
        return poses, self._renderer.follow(self._camera, poses, 0, seconds)

    def draw(self) -> bool:
        """Show the simulation as it is, no sooner than real time allows. False once the viewer is closed.

        Where drawing cannot keep up, some calls return without a picture, so that the simulation keeps its
        speed. With no window it neither draws nor waits.
        """
        if self._window is None:
            return not self._closed
        now, stepped = time.perf_counter(), self._sim.time - self._drawn
        self._drawn = self._sim.time
        self._due = max(self._due + (stepped if stepped > 0 else FRAME), now - LONGEST_CATCH_UP)
        if stepped > 0 and now > self._due + FRAME and now < self._shown_at + LONGEST_CATCH_UP / 4:
            return True
        while self._window and time.perf_counter() < self._due - LONGEST_CATCH_UP:
            self._frame(self._window)  # A long step is waited out with the window still alive.
            time.sleep(FRAME)
        time.sleep(max(self._due - time.perf_counter(), 0))
        if self._window:
            self._frame(self._window)
        self._shown_at = time.perf_counter()
        return not self._closed

    def _frame(self, window: Window) -> None:
        from imgui_bundle import imgui

        window.begin_frame()
        self._intents = self._input.poll()
        if imgui.is_key_pressed(imgui.Key.escape):
            window.close()
        if "camera" in self._intents[0].pressed and self._renderer.cast.cars:
            now = "orbit" if isinstance(self._camera, Orbit) else self._camera.mode
            self._camera = self._choose(CAMERAS[CAMERAS.index(now) % (len(CAMERAS) - 1) + 1])
        with window.picture() as picture:
            if isinstance(self._camera, Orbit):
                picture.steer(self._camera)
            poses, view = self._look()
            with device.turn:
                picture.draw(self._renderer, poses, [view])
        window.end_frame()
        if window.closing:
            self.close()

    def controls(self, player: int = 0) -> dict[str, float]:
        """What a player's keys and pad say, as keywords for `sim.cars.drive`. All zero with no window.

        Args:
            player: From 0 to 3.
        """
        player = whole_number("player", player, 0, MAX_VIEWS - 1)
        if self._window:
            self._input.seat_at_least(player + 1)
        intent = self._intents[player] if self._window and player < len(self._intents) else Intent()
        cars, own = self._sim.cars, (self._world, player)
        sideslip, speed = (cars.sideslip[own], cars.speed[own]) if player < len(cars) else (0.0, 0.0)
        hands, last = self._hands[player]
        self._hands[player] = hands, self._sim.time
        return hands.controls(intent, float(sideslip), abs(self._sim.time - last), speed=float(speed))

    def image(self) -> NDArray[np.uint8]:
        """The simulation as it is now: (height, width, 3) bytes of red, green and blue."""
        poses, view = self._look()
        self._renderer.detail, size = 1.0, self._offscreen.size
        with device.turn:  # GGUI is part of Taichi.
            if self._window is None:
                return self._offscreen.image(self._renderer, poses, [view])
            display_target = self._window.display_target
            vertices = self._renderer.draw(poses, [view], size[0] / size[1])
            display_target.present(vertices, self._renderer.palette.haze, size)
            return display_target.presenter.image()

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        Image.fromarray(self.image()).save(png := io.BytesIO(), "PNG")
        return png.getvalue()

    def __repr__(self) -> str:
        return f"<Viewer of world {self._world} of {self._sim!r}>"
