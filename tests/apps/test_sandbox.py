"""`tsim sandbox`, with real key presses and clicks."""

from desktop import App

SCENE = """
camera = { eye = [0, -8, 2], target = [0, 0, 0.5] }
[ground]
[[bodies]]
shape = "box"
size = [1, 1, 1]
position = [0, 0, 0.5]
"""
HEIGHT = "sim.bodies.position[0, 0, 2]"


def test_an_unknown_scene_is_named_with_the_nearest(command):
    status, _, errors = command("sandbox", "pyramdi")
    assert status == 2 and 'Did you mean "pyramid"' in errors


def test_drag_shoot_pause_slide_and_reload(display, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(SCENE)
    with App(display, "sandbox", path, "--renderer", "gl") as app:
        app.until("screen and sim.bodies.asleep[0, 0]", 240)
        app.click("contacts")
        app.click("colliders")
        x, y, wide, high = app.ask("[*glfw.get_window_pos(window._handle), *imgui.get_io().display_size]")
        middle = round(x + (wide - min(340, 0.4 * wide)) / 2), round(y + high / 2)
        app.xdotool("mousemove", *middle)
        app.frames()
        app.xdotool("mousedown", 1)
        app.until("screen.sandbox.grip is not None")
        heading = app.ask("screen.orbit.heading")
        app.xdotool("mousemove", middle[0] + 20, middle[1] - 150)
        app.until(f"{HEIGHT} > 1.5")
        assert app.ask("screen.orbit.heading") == heading
        app.press("p")
        app.xdotool("mouseup", 1)
        app.press("f")
        app.until("sim.bodies.active[0, 1] and screen.sandbox.paused and screen.sandbox.grip is None")
        paused_at = app.ask("round(sim.time * 60)")
        app.click("Step")
        app.frames(3)
        assert app.ask("round(sim.time * 60)") == paused_at + 1

        app.drag("gravity", 0.5, 0.02)
        app.drag("default.restitution", 0.1, 0.9)
        assert app.ask("screen.sandbox.materials['default'].restitution") > 0.8
        app.click("Play")
        app.until(f"{HEIGHT} > 6")

        path.write_text(SCENE + "count = [3, 1")
        app.press("F5")
        app.until("'not valid TOML' in str(screen._session._showing)")
        path.write_text(SCENE + "count = [3, 1, 1]")
        app.press("F5")
        app.until("screen.sandbox.file.users['default'] == [0, 1, 2]")
        app.xdotool("key", "Escape")
        assert app.exit_code() == 0
