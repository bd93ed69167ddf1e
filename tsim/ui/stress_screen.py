"""The window of `tsim stress --view`."""

from dataclasses import replace

import numpy as np
from imgui_bundle import imgui

from tsim.constants import FRAME, FRAME_RATE, MOST_CARS_SHOWN
from tsim.lab.stress import Stress
from tsim.render.camera import FOLLOW_MODES, Follow, Orbit
from tsim.render.meshes.palette import PAINTS
from tsim.render.pose_reader import PoseReader
from tsim.render.poses import Cast
from tsim.render.renderer import Renderer
from tsim.ui.window.loading import loading
from tsim.ui.window.window import Window

_CAMERAS = ("crane", *FOLLOW_MODES, "orbit")
_HELP = "C: camera   Left, Right: another car   Mouse: look around   Space: pause   Esc: end"
_MOST_STEPS = 4  # Between two pictures. A slower machine shows slow motion.


def watch(window: Window, run: Stress, frames: float) -> None:
    """Step the run and show it, until it has had so many frames or the window is closed."""
    sim = run.sim
    worlds = min(max(MOST_CARS_SHOWN // len(sim.cars), 1), sim.worlds)
    read_poses, looks = PoseReader(sim, range(worlds)), Cast.of(sim.scene).cars * worlds
    cast = Cast(tuple(replace(look, colour=PAINTS[car % len(PAINTS)]) for car, look in enumerate(looks)))
    renderer, crane, follow = Renderer(sim.scene.stage, cast), Orbit(np.zeros(3), 120.0, pitch=0.55), Follow()
    title = f"{sim.worlds * len(sim.cars):,} cars on {sim.device}"
    title += f", {worlds:,} worlds laid over each other" * (worlds > 1)
    camera, car, paused, owed, pace = 0, len(looks) // 2, False, 0.0, 1.0
    window.dock("Stress", "strip")
    with loading(window, "Getting ready"):
        renderer.warm_up()
        if run.frames < frames:
            run.step()
    for seconds in window.frames():
        camera = (camera + imgui.is_key_pressed(imgui.Key.c, False)) % len(_CAMERAS)
        car += imgui.is_key_pressed(imgui.Key.right_arrow) - imgui.is_key_pressed(imgui.Key.left_arrow)
        car, paused = car % len(looks), paused ^ imgui.is_key_pressed(imgui.Key.space, False)
        owed, before = min(owed + seconds * (not paused), _MOST_STEPS * FRAME), run.frames
        while owed >= FRAME and run.frames < frames:
            run.step()
            owed -= FRAME
        stepped = (run.frames - before) * FRAME
        pace += (stepped / seconds - pace) * min(seconds, 1)
        if run.frames >= frames or imgui.is_key_pressed(imgui.Key.escape):
            window.close()

        with window.panel("Stress", "strip"):
            failure = f"   World {run.failure.world} {run.failure.what}" if run.failure else ""
            imgui.text(f"{title}   {run.frames / FRAME_RATE:.1f} s   {pace:.2f}× real time{failure}")
            imgui.same_line(spacing=30 * window.scale)
            imgui.text_disabled(_HELP)
        poses = read_poses()
        with window.picture() as picture:
            if _CAMERAS[camera] in FOLLOW_MODES:
                follow.mode = _CAMERAS[camera]
                view = renderer.follow(follow, poses, car, stepped)
            else:
                if _CAMERAS[camera] == "crane":
                    crane.target = np.nan_to_num(poses.position[car])
                picture.steer(crane)
                view = crane.view()
            picture.draw(renderer, poses, [view])
