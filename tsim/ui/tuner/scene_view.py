"""The tuner's picture: car A, or A and B in split screen, or the paths of a what-if."""

import math
from dataclasses import replace

from imgui_bundle import imgui

from tsim.errors import InputError
from tsim.game.hearing import ear_of
from tsim.lab.workbench import Workbench
from tsim.render.camera import Follow, Orbit, View, split_screen
from tsim.render.meshes.palette import PAINTS
from tsim.render.poses import CarLook, Cast, EngineNote, Poses
from tsim.render.renderer import Renderer
from tsim.sound.soundscape import Ear
from tsim.ui.game.hud import draw_dividers, draw_gauges, split_text
from tsim.ui.tuner.telemetry import force_arrows
from tsim.ui.tuner.what_if_tab import WhatIfTab
from tsim.ui.window.picture import Picture
from tsim.ui.window.sheet import RIGHT, Sheet
from tsim.ui.window.theme import PAPER, packed
from tsim.vehicle.setup import CarSetup, differences

_PASSES_SHOWN = 5


class SceneView:
    def __init__(self, bench: Workbench, camera: str) -> None:
        self._bench, self._cameras = bench, [Follow(camera), Follow(camera)]
        self.arrows = True
        self.heard: tuple[Cast, Poses, list[Ear]] | None = None
        """Car A in the last picture, and who listens to it."""
        self._orbit: Orbit | None = None
        self._renderer, self._setups = Renderer(bench.stage, Cast.of(bench.sim.scene)), [bench.setup]
        self._renderer.warm_up()

    def next_camera(self) -> None:
        for camera in self._cameras:
            camera.next_mode()

    def _dress(self, setups: list[CarSetup], remarks: list[str]) -> None:
        """Build the cars' models again if tuning has changed how they look."""

        def outward(cars: list[CarSetup]) -> list[tuple]:
            return [(CarLook.shape_of(car), car._values.get("body.model")) for car in cars]

        if setups != self._setups and outward(setups) != outward(self._setups):
            looks = []
            for setup, paint in zip(setups, PAINTS, strict=False):
                try:
                    looks.append(replace(CarLook.of(setup), colour=paint))
                except InputError as error:
                    remarks.append(str(error))
                    looks.append(CarLook(CarLook.shape_of(setup), paint))
            self._renderer.recast(replace(self._renderer.cast, cars=tuple(looks)))
        self._setups = setups

    def _poses(self, share: float) -> list[Poses]:
        bench = self._bench
        now, before = (bench.history.moments[max(bench.shown - back, 0)].poses for back in (0, 1))
        # B has no poses from before it was there, when it would have been where A was.
        cars = [
            (before[min(car, len(before) - 1)], now[min(car, len(now) - 1)])
            for car in range(len(self._setups))
        ]
        return [earlier.toward(later, share if bench.cursor is None else 1) for earlier, later in cars]

    def draw(
        self,
        picture: Picture,
        seconds: float,
        share: float,
        paths: WhatIfTab | None,
        status: str,
        remarks: list[str],
    ) -> None:
        bench, renderer = self._bench, self._renderer
        self._dress([bench.setup, *([bench.rival] if bench.rival and not paths else [])], remarks)
        poses = renderer.apart = self._poses(share)
        if paths:
            picture.draw(renderer, poses[0], [paths.view(picture)])
            paths.draw_paths(picture, renderer.views[0])
        else:
            rects = split_screen(len(poses))
            views = [
                replace(renderer.follow(camera, own, 0, seconds), rect=rect)
                for camera, own, rect in zip(self._cameras, poses, rects, strict=False)
            ]
            views[0] = self._walk_round(picture, views[0], poses[0])
            if self.arrows:
                force_arrows(bench, poses[0], renderer.overlay)
            ghosts = [(0, 1, poses[1]), (1, 0, poses[0])] if len(poses) > 1 else []
            apart = math.dist(poses[0].position[0], poses[-1].position[0]) > 1
            picture.draw(renderer, poses[0], views, ghosts if apart else [])
            draw_dividers(picture, len(views))
            self._hud([Sheet(picture, rect) for rect in rects])
        own = replace(renderer.cast.cars[0], engine=EngineNote.of(bench.setup))
        self.heard = Cast((own,)), poses[0], [replace(ear_of(renderer.views[0], 0), pan=0)]
        if status:
            Sheet(picture, (0, 0, 1, 1)).caption(status, 14, 16)

    def _walk_round(self, picture: Picture, view: View, poses: Poses) -> View:
        """While the drive is held, the mouse turns the camera about the car."""
        if self._bench.cursor is None:
            self._orbit = None
        elif (
            not self._orbit and picture.hovered and (imgui.is_mouse_dragging(0) or imgui.get_io().mouse_wheel)
        ):
            self._orbit = Orbit.looking(view.eye, poses.position[0])
        if not self._orbit:
            return view
        picture.steer(self._orbit)
        self._orbit.target = poses.position[0]
        return replace(self._orbit.view(), rect=view.rect)

    def _hud(self, sheets: list[Sheet]) -> None:
        bench = self._bench
        for sheet, setup, prefix in zip(sheets, self._setups, ("", "b_"), strict=False):
            speed, gear, rpm = (
                bench.history[prefix + name][bench.shown] for name in ("speed", "gear", "engine_rpm")
            )
            if math.isfinite(speed):
                draw_gauges(sheet, speed, gear, rpm / setup._values.get("engine.limit_rpm", math.nan))
        if len(sheets) > 1:
            gap = bench.history["gap"][bench.shown]
            for sheet, name, behind in zip(sheets, "AB", (gap, -gap), strict=True):
                text, colour = split_text(behind) if abs(behind) >= 0.005 else ("", PAPER)
                sheet.plate(14, -88, 150 if text else 52, 74)
                sheet.text(24, -78, name, 48)
                sheet.text(152, -68, text, 30, RIGHT, packed(colour))
        if bench.loop and bench.passes:
            self._passes(sheets[0])

    def _passes(self, sheet: Sheet) -> None:
        """The loop's first time and its latest against that, each with what was changed for it."""
        passes = self._bench.passes
        shown = [0, *range(max(len(passes) - _PASSES_SHOWN + 1, 1), len(passes))]
        changes = [differences(passes[index].setup, passes[max(index - 1, 0)].setup) for index in shown]
        words = [
            f"{len(each)} changes"
            if len(each) > 1
            else "".join(f"{key} {value}" for key, value in each.items())
            for each in changes
        ]
        sheet.plate(14, 56, 132 + 7.2 * max(map(len, words)) + 10 * any(words), 12 + 22 * len(shown))
        for row, (index, label) in enumerate(zip(shown, words, strict=True)):
            one, y = passes[index], 62 + 22 * row
            sheet.text(84, y, f"{one.seconds:.2f} s" if math.isfinite(one.seconds) else "stuck", 17, RIGHT)
            if abs(gap := one.seconds - passes[0].seconds) >= 0.005:
                text, colour = split_text(gap)
                sheet.text(136, y, text, 17, RIGHT, packed(colour))
            sheet.text(146, y + 3, label, 13)
