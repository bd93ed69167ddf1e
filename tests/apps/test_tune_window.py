"""`tsim tune` in a real window, worked with real keys and a real mouse."""

import pytest
from desktop import App

TEXT = (
    '# My car\nextends = "rally_awd"\n\n[engine]\nmax_power_kw = 200.0  # on the dyno\nmax_torque = 400.0\n'
)
POWER = "screen.bench.sim.cars.parameter('engine.max_power_kw')[0, 0]"
TORQUE = "screen.bench.sim.cars.parameter('engine.max_torque')[0, 0]"
PROGRESS = "screen.bench.sim.cars.progress[0, 0]"


def chord(app, key):
    app.hold("Control_L")
    app.press(key)
    app.release("Control_L")


def test_drag_while_driving_rewind_undo_save_crash_and_reopen(display, tmp_path, home):
    path = tmp_path / "mine.toml"
    path.write_text(TEXT)
    with App(display, "tune", path, "--renderer", "gl") as app:
        app.hold("w")
        app.until(f"{PROGRESS} > 0")
        app.drag("engine.max_power_kw", 0.5, 0.8)
        power = app.ask(POWER)
        app.drag("engine.max_torque", 0.5, 0.3)
        assert power > 300
        assert app.ask(TORQUE) < 200
        assert app.ask("all(m.inputs['throttle'] == 1 for m in screen.bench.history.moments[-30:])")
        app.until(f"{PROGRESS} > 12")
        app.release("w")

        furthest = app.ask(PROGRESS)
        app.drag("rewind", 0.9, 0.02)
        app.hold("w")
        app.until(f"screen.bench.cursor is None and {PROGRESS} < {furthest} - 6")
        app.release("w")

        chord(app, "z")
        app.until(f"{TORQUE} == 400")
        assert app.ask(POWER) == power
        chord(app, "s")
        app.until("not screen.draft.unsaved")
        assert path.read_text() == TEXT.replace("200.0", str(power))

        path.write_text(path.read_text() + "oops")
        app.until("screen.draft.error")
        assert app.ask(POWER) == power
        path.write_text(path.read_text().replace("400.0", "350.0").removesuffix("oops"))
        app.until(f"{TORQUE} == 350 and not screen.draft.error")

        app.drag("chassis.mass", 0.5, 0.1)
        mass = app.ask("screen.draft.setup['chassis.mass']")
        app.until(f"screen.draft._kept == {{'chassis.mass': {mass}}}")
        # Leaving the block kills it, with no chance to tidy up.

    with App(display, "tune", path, "--renderer", "gl") as app:
        app.until(f"{POWER} == {power} and {TORQUE} == 350")
        assert app.ask("screen.draft.unsaved") == {"chassis.mass": mass}

        app.press("g")
        app.until(f"{PROGRESS} > 8")
        app.click("Wheels")
        app.click("What if")
        app.click("Run")
        app.until("screen.what_if.showing")
        app.click("Adopt best")
        best = app.ask("screen.what_if.outcome.values[screen.what_if.outcome.best]")
        assert app.ask("screen.bench.sim.cars.parameter('drivetrain.front_share')[0, 0]") == best

        app.click("A against B")
        app.click("B is the file")
        app.press("l")
        app.until("len(screen.bench.passes) > 0")
        assert app.ask("np.nanmin(screen.bench.history.undone('gap'))") < -0.01, "the lighter car is ahead"
        app.ask("window.close()")
        assert app.exit_code() == 0
        assert "unsaved changes are kept" in app.output


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [(["raly_awd"], 2, 'Did you mean "rally_awd"'), (["--stage", "moon"], 2, "moon"), ([], 1, "no display")],
)
def test_what_cannot_start_says_why(command, arguments, status, words):
    code, _, err = command("tune", *arguments)
    assert code == status
    assert words in err
