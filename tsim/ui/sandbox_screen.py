"""The sandbox: its picture, its panel, and what the mouse and the keys do."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from imgui_bundle import imgui

from tsim.collision.material import Material
from tsim.constants import FRAME
from tsim.game.controls import Hands
from tsim.game.sandbox import Sandbox
from tsim.io import presets
from tsim.io.values import Spec, specs
from tsim.render.camera import Follow, Orbit, View
from tsim.render.particles import ParticleLooks
from tsim.render.poses import Cast, Poses
from tsim.render.renderer import Renderer
from tsim.render.wireframes import Wireframes
from tsim.scene.scene_file import MaterialTable, SceneFile, load_scene
from tsim.simulation.simulation import Scene
from tsim.ui.session import Session
from tsim.ui.sliders import slider
from tsim.ui.window import theme, widgets
from tsim.ui.window.input import Input
from tsim.ui.window.picture import Picture

_GRAVITY = Spec("gravity", float, None, "Downward. Below zero, things fall up", "m/s²", -10, 30)
_PACE = Spec("pace", float, None, "Of the simulation's time, against the clock's", "×", 0.02, 2)
_SHOT = Spec("shot", float, None, "The speed of the ball that F shoots", "m/s", 5, 120)
_MOST_FRICTION = 1.5
_MOST_MARKS = 1500
"""Outlines or contacts that are drawn, of those nearest to the eye."""
_AWAKE, _ASLEEP, _FIXED, _CONTACT = (0.2, 1, 0.45), (0.35, 0.6, 1), (0.92, 0.92, 0.92), (1, 0.15, 0.1)
_HELP = (
    ("drag a thing", "hold it; let go to throw"),
    ("drag the air", "turn the camera"),
    ("right drag", "pan"),
    ("wheel", "zoom, or push what is held"),
    ("F", "shoot a ball at the pointer"),
    ("P, N", "pause, next frame"),
    ("F5", "read the file again"),
)


@dataclass
class Choices:
    """What lasts from scene to scene."""

    device: str = "auto"
    seed: int = 0
    contacts: bool = False
    colliders: bool = False
    shot: float = 35.0


class SandboxScreen:
    def __init__(
        self, session: Session, source: str, choices: Choices, file: SceneFile | None = None
    ) -> None:
        """`source` is a preset's name or a path; `file` is what it holds, if that has been read."""
        self._session, self._source, self.choices = session, source, choices
        self.sandbox = Sandbox(file or load_scene(source, Scene), choices.device, choices.seed)
        self.sim, file = self.sandbox.sim, self.sandbox.file
        # So that neither the first frame nor the first click waits for a compile.
        self.sim.raycast((0, 0, 0), (0, 0, 1), 0)
        self.sandbox.step()
        self.sandbox.restart()
        self._renderer = Renderer(file.scene.stage, Cast.of(self.sim.scene))
        self._renderer.warm_up()
        camera = file.top.camera
        self.orbit = self._renderer.overview(self.sandbox.poses, self.sandbox.particles[0])
        self._particles = ParticleLooks(self.sim.scene)
        if camera:
            self.orbit = Orbit.looking(np.array(camera.eye), np.array(camera.target))
        self._follow: Follow | None = None
        self._input, self._hands = Input(session.settings, 1), Hands()
        bodies = self.sim.scene.bodies
        self._wireframes = Wireframes([body._shape for body in bodies])
        self._fixed = np.array([body.mass == np.inf for body in bodies])
        self._hidden = np.isin(np.arange(len(bodies)), file.hidden)
        self._presets, self._milliseconds = presets.names("scene"), 0.0

    def frame(self, seconds: float) -> None:
        window = self._session.window
        for path in window.dropped[:1]:
            self._open(path)
        self._take_keys()
        self._advance(0.0 if window.minimised else seconds)
        with window.panel("Sandbox") as shown:
            if shown:
                self._panel()
        with window.picture() as picture:
            poses = self.sandbox.poses
            self._take_mouse(picture)
            view = (
                self._renderer.follow(self._follow, poses, 0, seconds) if self._follow else self.orbit.view()
            )
            self._overlay(poses, view)
            picture.draw(
                self._renderer, replace(poses, body_active=poses.body_active & ~self._hidden), [view]
            )
            self._session.show_remarks(picture)

    def _open(self, source: str) -> None:
        def make() -> SandboxScreen:
            screen = SandboxScreen(self._session, source, self.choices)
            if source == self._source:
                screen.orbit = self.orbit
            return screen

        self._session.go(make, "Building the scene")

    def _take_keys(self) -> None:
        if widgets.pressed(imgui.Key.p):
            self.sandbox.paused ^= True
        if imgui.is_key_pressed(imgui.Key.n) and not imgui.get_io().want_text_input:  # Held, it repeats.
            self._single_step()
        if widgets.pressed(imgui.Key.f5):
            self._open(self._source)
        if widgets.pressed(imgui.Key.escape):
            self._session.window.close()

    def _single_step(self) -> None:
        self.sandbox.paused = True
        self.sandbox.step()

    def _advance(self, seconds: float) -> None:
        intent, cars = self._input.poll()[0], self.sim.cars
        if "camera" in intent.pressed and len(cars):
            self._follow = None if self._follow else Follow()

        def drive() -> None:
            if len(cars):
                sideslip, speed = float(cars.sideslip[0, 0]), float(cars.speed[0, 0])
                controls: dict[str, Any] = self._hands.controls(intent, sideslip, FRAME, speed=speed)
                cars.drive(**controls, where=np.arange(len(cars))[None] == 0)

        began = time.perf_counter()
        if frames := self.sandbox.advance(seconds, drive):
            self._milliseconds += 0.1 * (1000 * (time.perf_counter() - began) / frames - self._milliseconds)

    def _take_mouse(self, picture: Picture) -> None:
        sandbox, left = self.sandbox, imgui.MouseButton_.left
        if not imgui.is_mouse_down(left):
            sandbox.release()
        if self._renderer.views and imgui.is_mouse_pos_valid():
            ray = self._renderer.views[0].ray(picture.mouse, picture.aspect)
            if picture.hovered and imgui.is_mouse_clicked(left) and not imgui.get_io().key_shift:
                sandbox.grab(*ray)
            sandbox.move_hand(*ray, imgui.get_io().mouse_wheel)
            if picture.hovered and widgets.pressed(imgui.Key.f):
                sandbox.shoot(*ray, self.choices.shot)
        if not sandbox.grip and not self._follow:
            picture.steer(self.orbit)

    def _overlay(self, poses: Poses, view: View) -> None:
        overlay, grip = self._renderer.overlay, self.sandbox.grip
        self._particles.draw(overlay, *self.sandbox.particles)

        def nearest(points: np.ndarray) -> np.ndarray:
            return np.argsort(np.linalg.norm(points - view.eye, axis=1))[:_MOST_MARKS]

        def width(points: np.ndarray) -> np.ndarray:
            """About two pixels, however far away."""
            return 0.002 * np.linalg.norm(points - view.eye, axis=-1)

        shown = self._hidden & poses.body_active
        if self.choices.colliders:
            active = np.flatnonzero(poses.body_active)
            shown[active[nearest(poses.body_position[active])]] = True
        if shown.any():
            lines, owners = self._wireframes.placed(poses.body_position, poses.body_orientation, shown)
            colours = np.select(
                [self._fixed[:, None], self.sim.bodies.asleep[0, :, None]], [_FIXED, _ASLEEP], _AWAKE
            )
            overlay.lines(lines[:, 0], lines[:, 1], colours[owners], width(lines.mean(axis=1)))
        if self.choices.contacts and len((contacts := self.sim.contacts()).point):
            rows = nearest(contacts.point)
            points, size = contacts.point[rows], width(contacts.point[rows])
            # Loads span many orders, so a line grows with the cube root of its impulse.
            reach = size * 9 * np.cbrt(np.minimum(contacts.impulse[rows] / np.median(contacts.impulse), 60))
            arms = contacts.normal[rows] * reach[:, None] / 2
            overlay.lines(points - arms, points + arms, theme.ACCENT, size, on_top=True)
            overlay.points(points, _CONTACT, 1.5 * size, on_top=True)
        if grip:
            ends = np.array([self.sandbox.held_point(grip), grip.hand])
            overlay.lines(ends[0], ends[1], theme.PAPER, width(ends[0]), on_top=True)
            overlay.points(ends, theme.ACCENT, 3 * width(ends), on_top=True)

    def _panel(self) -> None:
        sandbox, choices = self.sandbox, self.choices
        source = self._source.lower() if self._source.lower() in self._presets else self._source
        sources = list(dict.fromkeys([*self._presets, source]))
        names = [name if name in self._presets else sandbox.file.name for name in sources]
        if (chosen := widgets.choice("scene", source, sources, names)) != source:
            self._open(chosen)
        imgui.push_text_wrap_pos()
        imgui.text_unformatted(sandbox.file.top.description)
        imgui.pop_text_wrap_pos()
        pressed = widgets.buttons("Play" if sandbox.paused else "Pause", "Step", "Restart")
        if pressed == "Step":
            self._single_step()
        elif pressed == "Restart":
            sandbox.restart()
        elif pressed:
            sandbox.paused ^= True
        active, asleep = self.sim.bodies.active.sum(), self.sim.bodies.asleep.sum()
        imgui.text_disabled(f"{self.sim.world_time[0]:.2f} s, {self._milliseconds:.1f} ms a frame")
        imgui.text_disabled(f"{active:,} bodies, {asleep:,} asleep")
        if particles := self.sim.particles:
            imgui.text_disabled(f"{len(particles):,} particles, {particles.broken.sum():,} sticks broken")
        choices.contacts = imgui.checkbox("contacts", choices.contacts)[1]
        imgui.same_line()
        choices.colliders = imgui.checkbox("colliders", choices.colliders)[1]

        x, y, z = self.sim.gravity
        if (gravity := _slide(_GRAVITY, "gravity", -z)) != -z:
            self.sim.gravity = x, y, -gravity
        sandbox.pace, choices.shot = _slide(_PACE, "pace", sandbox.pace), _slide(_SHOT, "shot", choices.shot)
        for place, (name, material) in enumerate(sandbox.materials.items()):
            flags = imgui.TreeNodeFlags_.default_open if place == 0 else 0
            if imgui.collapsing_header(theme.literal(f"Material: {name}"), flags):
                self._material_sliders(name, material)
        if imgui.collapsing_header("Controls", imgui.TreeNodeFlags_.default_open):
            driving = [("W A S D, C", "drive, follow the car")] if len(self.sim.cars) else []
            for keys, effect in (*_HELP, *driving):
                widgets.field(keys)
                imgui.text_unformatted(effect)

    def _material_sliders(self, name: str, material: Material) -> None:
        values = {
            spec.key: _slide(
                replace(spec, key=f"{name}.{spec.key}", high=min(spec.high or 0, _MOST_FRICTION)),
                spec.key.replace("_friction", " μ"),
                getattr(material, spec.key),
            )
            for spec in specs(MaterialTable)
        }
        if Material(**values) != material:
            self.sandbox.set_material(name, Material(**values))


def _slide(spec: Spec, label: str, value: float) -> float:
    widgets.field(label)
    imgui.set_item_tooltip(spec.help)
    moved = slider(spec, value)
    return value if moved is None else moved
