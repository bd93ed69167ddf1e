"""The history as plots, and the tyres' forces as arrows on the car."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from imgui_bundle import imgui, implot

from tsim.constants import FRAME_RATE, GRAVITY
from tsim.ground.surfaces import SURFACES
from tsim.lab.derived import Derived
from tsim.lab.workbench import Workbench
from tsim.render.instances import rotations
from tsim.render.meshes.mesh import Colour
from tsim.render.overlay import Overlay
from tsim.render.poses import Poses
from tsim.simulation.recording import WHEELS
from tsim.ui.tuner import plots
from tsim.ui.window.theme import BAD, GOOD, PAPER
from tsim.vehicle.setup import ENDS

SPAN = 10.0
"""s across each plot."""
_ARROW = 2.4
"""m for a force of a quarter of the car's weight."""
_DEGREES = 180 / np.pi
_WHEEL_PLOTS = (
    ("Slip ratio, %", "wheel_slip_ratio", 100),
    ("Slip angle, °", "wheel_slip_angle", _DEGREES),
    ("Load, kN", "wheel_load", 1e-3),
    ("Travel, mm", "wheel_travel", 1e3),
)
_LOG_PLOTS = {
    "speed": ("Speed, km/h", 3.6),
    "steer_angle": ("Road wheels, °", _DEGREES),
    "yaw_rate": ("Yaw rate, °/s", _DEGREES),
    "sideslip": ("Sideslip, °", _DEGREES),
    "acceleration_y": ("Lateral, g", 1 / GRAVITY),
    "acceleration_x": ("Longitudinal, g", 1 / GRAVITY),
}
_FAINT = 0.45
"""The opacity of car B's lines, where they share A's colours."""
_DAMPER_BINS = 21


class Span:
    """The part of the history that is plotted: up to the present, or around the moment that is held."""

    def __init__(
        self, bench: Workbench, plots_in_row: int, by_distance: bool, *, square: bool = True
    ) -> None:
        """With `square`, the row leaves room for a square plot at its end."""
        self._bench, history, frames = bench, bench.history, round(SPAN * FRAME_RATE)
        first = max(min(bench.shown + frames // 2, len(history) - 1) - frames, 0)
        self._part = slice(first + history.moments[first].frame % 2, first + frames + 1, 2)
        self.axis = "progress" if by_distance else "time"
        self.limits = history["time"][first], history["time"][first] + SPAN
        if by_distance:
            covered = np.nan_to_num(history["progress"][first : first + frames + 1])
            self.limits = covered.min(), max(covered.max(), covered.min() + 10)
        room = imgui.get_content_region_avail()
        self.square = min(room.y, room.x / 4) * square, room.y
        self.size = (room.x - self.square[0]) / plots_in_row - imgui.get_style().item_spacing.x, room.y

    def __getitem__(self, column: str) -> np.ndarray:
        """Rounded, or the plots of a car at rest would fit their axes to its rounding noise."""
        return np.round(self._bench.history[column][self._part], 4)

    @contextmanager
    def plot(self, title: str, y: plots.Limits = None) -> Iterator[bool]:
        """Against time or distance. A click in it rewinds to there."""
        bench, along = self._bench, self._bench.history[self.axis]
        with plots.plot(title, self.size, self.limits, y) as shown:
            yield shown
            if shown and bench.cursor is not None:
                plots.upright(along[bench.cursor], PAPER)
            if shown and implot.is_plot_hovered() and imgui.is_mouse_clicked(imgui.MouseButton_.left):
                bench.hold(
                    int(np.argmin(np.nan_to_num(np.abs(along - implot.get_plot_mouse_pos().x), nan=np.inf)))
                )
        imgui.same_line()

    def lines(self, label: str, column: str, colour: Colour, scale: Any = 1.0, weight: float = 1.5) -> None:
        """That of car A, over a fainter one of B. `scale` may be a pair, for each."""
        own, rival = np.broadcast_to(scale, 2)
        if self._bench.rival:
            along = self["time" if self.axis == "time" else "b_progress"]
            plots.line(f"##b_{column}", along, rival * self[f"b_{column}"], colour, _FAINT, 1)
        plots.line(label, self[self.axis], own * self[column], colour, weight=weight)

    def of_wheels(self, title: str, channel: str, scale: Callable[[int], Any]) -> None:
        """A plot with a line for each wheel. `scale` takes the wheel's index."""
        with self.plot(title) as shown:
            for index, (wheel, colour) in enumerate(
                zip(WHEELS if shown else (), plots.WHEEL_COLOURS, strict=False)
            ):
                self.lines(f"##{wheel}", f"{channel}_{wheel}", colour, scale(index), 1.2)


def _now(bench: Workbench, column: str) -> float:
    return float(bench.history[column][bench.shown])


def driving(bench: Workbench, by_distance: bool) -> None:
    """Speed, inputs and the g-g diagram."""
    span, history = Span(bench, 2, by_distance), bench.history
    with span.plot("Speed, km/h") as shown:
        if shown:
            before = history.undone(span.axis)
            if (near := (before >= span.limits[0]) & (before <= span.limits[1])).any():
                plots.line("last time", before[near], 3.6 * history.undone("speed")[near], plots.GREY, 0.7, 1)
            plots.line(
                "A" if bench.rival else "##speed", span[span.axis], 3.6 * span["speed"], plots.WARM, weight=2
            )
            if bench.rival:
                plots.line(
                    "B", span["b_progress" if by_distance else "time"], 3.6 * span["b_speed"], plots.COOL
                )
    with span.plot("Inputs, as applied", (-1.1, 1.5)) as shown:
        for name, colour in {
            "throttle": GOOD,
            "brake": BAD,
            "steer": plots.COOL,
            "handbrake": plots.WARM,
        }.items():
            if shown:
                span.lines(name, f"controls_{name}", colour)
    reach = 1.6 * span.square[1] / max(span.square[0], 1)
    with plots.plot("g-g", span.square, (-1.6, 1.6), (-reach, reach), bare=True) as shown:
        if shown:
            for radius in (0.5, 1.0, 1.5):
                plots.ellipse(0, 0, radius, radius, plots.GREY, 0.5 if radius == 1 else 0.2)
            implot.plot_text("1 g", 0.95, -0.95)
            # As the driver feels the road: ahead is up, and left is left.
            x, y = -span["acceleration_y"] / GRAVITY, span["acceleration_x"] / GRAVITY
            plots.dots("##past", x, y, plots.WARM, 0.3, 1.5)
            x, y = -_now(bench, "acceleration_y") / GRAVITY, _now(bench, "acceleration_x") / GRAVITY
            plots.dots("##now", [x], [y], PAPER, size=4)


def against_log(bench: Workbench, by_distance: bool) -> None:
    """Each channel of the log that the car has too, as the log had it at the same place on the road."""
    assert bench.log
    shared = [name for name in _LOG_PLOTS if name in set(bench.log.log)][:4]
    span = Span(bench, max(len(shared), 1), by_distance, square=False)
    for name in shared:
        title, scale = _LOG_PLOTS[name]
        with span.plot(title) as shown:
            if shown:
                plots.line(
                    "log", span[span.axis], scale * bench.log.at(name, span["progress"]), PAPER, weight=1
                )
                span.lines("car", name, plots.WARM, scale)


def body(bench: Workbench, by_distance: bool) -> None:
    """Roll, pitch, camber, the wheels' speeds and the steering's torque."""
    span = Span(bench, 4, by_distance, square=False)
    with span.plot("Body, °") as shown:
        for name, colour in (("roll", plots.WARM), ("pitch", plots.COOL)) if shown else ():
            span.lines(name, name, colour, _DEGREES)
    if bench.setup.kind == "classic":
        imgui.new_line()
        return
    span.of_wheels("Camber to the road, °", "wheel_camber", lambda index: _DEGREES)
    setups = bench.setup, bench.rival or bench.setup
    radii = [[3.6 * setup[f"tyres.{end}.radius"] for setup in setups] for end in ENDS]
    span.of_wheels("Wheel speed, km/h", "wheel_spin", lambda index: radii[index // 2])
    with span.plot("Steering torque, N m") as shown:
        if shown:
            span.lines("##torque", "steering_torque", plots.WARM)
    imgui.new_line()


def dampers(bench: Workbench) -> None:
    """For each wheel, the share of the history that its damper spent at each speed."""
    span, history = Span(bench, 4, False, square=False), bench.history
    cars = {"A": "", "B": "b_"} if bench.rival else {"A": ""}
    speeds = [np.abs(history[f"wheel_travel_rate_{wheel}"]) for wheel in WHEELS]
    reach = 2 ** np.ceil(np.log2(max(np.quantile(np.nan_to_num(speeds), 0.99), 0.03)))
    edges = np.linspace(-reach, reach, _DAMPER_BINS + 1)
    for wheel, colour in zip(WHEELS, plots.WHEEL_COLOURS, strict=True):
        with plots.plot(
            f"{wheel.upper()}: % of the time by m/s of bump", span.size, (-reach, reach)
        ) as shown:
            for name, prefix in cars.items() if shown else ():
                rates = history[f"{prefix}wheel_travel_rate_{wheel}"]
                rates = np.clip(rates[np.isfinite(rates)], -reach, reach)
                shares = 100 * np.histogram(rates, edges)[0] / max(len(rates), 1)
                outline = np.pad(shares.repeat(2), 1)
                plots.line(
                    name if bench.rival else "##A",
                    edges.repeat(2),
                    outline,
                    PAPER if prefix else colour,
                    weight=2 - bool(prefix),
                )
        imgui.same_line()
    imgui.new_line()


def wheels(bench: Workbench, derived: Derived, by_distance: bool) -> None:
    """Slip, load and travel of each wheel, and its friction circle."""
    span = Span(bench, len(_WHEEL_PLOTS), by_distance)
    for title, channel, scale in _WHEEL_PLOTS:
        span.of_wheels(title, channel, lambda index, scale=scale: scale)  # type: ignore[misc]
    reach = 2 * span.square[1] / max(span.square[0], 1)
    with plots.plot("Friction circles", span.square, (-2, 2), (-reach, reach), bare=True) as shown:
        if shown:
            _friction_circles(bench, derived)


def _friction_circles(bench: Workbench, derived: Derived) -> None:
    """Seen from above. Each ring is what that tyre could give under its load, and the line what it does."""
    surfaces = [list(SURFACES)[index] for index in bench.history.moments[bench.shown].poses[0].surface[0]]
    unit = 0.6 / max(derived.most_force("front", surfaces[0], sum(derived.static_load) / 2)[0], 1e-3)
    for index, (wheel, colour) in enumerate(zip(WHEELS, plots.WHEEL_COLOURS, strict=True)):
        x, y, end = index % 2 * 2 - 1, 1 - index // 2 * 2, "front" if index < 2 else "rear"
        along, across = derived.most_force(end, surfaces[index], _now(bench, f"wheel_load_{wheel}"))
        plots.ellipse(x, y, across * unit, along * unit, colour)
        left, ahead = (_now(bench, f"wheel_force_{wheel}_{axis}") * unit for axis in "yx")
        tip = x - left, y + ahead
        plots.line("##force", [x, tip[0]], [y, tip[1]], colour, weight=2)
        plots.dots("##tip", tip[:1], tip[1:], colour)
        implot.plot_text(wheel.upper(), 1.75 * x, 1.75 * y)


def gap(bench: Workbench, size: tuple[float, float]) -> None:
    """The time between A and B along the road."""
    history = bench.history
    behind, gaps = np.minimum(history["progress"], history["b_progress"])[::3], history["gap"][::3]
    reach = 1.15 * max(np.nanmax(np.abs(gaps), initial=0), 0.05)
    with plots.plot("A behind B in s, by m of road", size, None, (-reach, reach)) as shown:
        if shown:
            plots.line("##level", behind, 0 * behind, plots.COOL, 0.7, 1)
            plots.line("##gap", behind, gaps, plots.WARM, weight=2)


def force_arrows(bench: Workbench, poses: Poses, overlay: Overlay) -> None:
    """From each of car A's contact patches: the tyre's force along the ground, and its load."""
    load = np.array([_now(bench, f"wheel_load_{wheel}") for wheel in WHEELS])
    if not np.isfinite(load).all():
        return
    force = np.array([[_now(bench, f"wheel_force_{wheel}_{axis}") for axis in "xy"] for wheel in WHEELS])
    up, across = poses.axes[0, :, 2], rotations(poses.wheel_orientation[0])[:, :, 1]
    patches = poses.position[0] + poses.wheel_offset[0] - up * 0.8 * bench.setup["tyres.radius"]
    size = min(bench.setup["chassis.wheelbase"] / 2.4, 1)
    scale = size * _ARROW / (bench.setup["chassis.mass"] * GRAVITY / 4)
    pushes = force[:, :1] * np.cross(across, up) + force[:, 1:] * across
    colours = np.array(plots.WHEEL_COLOURS)
    for vectors, width in ((pushes, 0.07), (0.4 * load[:, None] * up, 0.035)):
        tips = patches + np.clip(vectors * scale, -8, 8)
        overlay.arrows(patches, tips, colours, width * size, on_top=True, views=1)
