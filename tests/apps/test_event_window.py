"""A wheel and pedals, and a whole rally, in a window."""

from desktop import App
from posing import straight_road

from tsim.game.settings import load_settings, save_settings

WHEEL, PEDALS = "virtual.devices['Wheel']", "virtual.devices['Pedals']"


def calibrate(app, action, device, axis, full, rest):
    app.click(f"rig.{action}")
    for value in (full, rest):
        app.ask(f"{device}.axis({axis}, {value})")
        app.frames(2)
    app.click("Keep")


def test_a_wheel_and_pedals_are_calibrated_drive_push_back_and_can_be_unplugged(display, tmp_path):
    road = straight_road(tmp_path, 2000)
    with App(display, "rally", "--renderer", "gl", "--stage", road, "--players", 1, "--opponents", 0) as app:
        app.ask("[virtual.Virtual('Wheel'), virtual.Virtual('Pedals'), virtual.watch_forces()] and 0")
        app.press("Escape")
        app.click("Controls")
        app.click("Wheels and pedals")
        calibrate(app, "steer", WHEEL, 0, -0.5, 0)
        calibrate(app, "throttle", PEDALS, 1, -1, 1)
        app.press("Escape", "Escape", "Escape")
        app.until("not screen.paused and screen.race.time > 0")
        assert app.ask("sim.cars.controls[0, 0, 0]") == 0

        app.ask(f"{PEDALS}.axis(1, -1)")
        app.until("sim.cars.speed[0, 0] > 10")
        app.ask(f"[{PEDALS}.axis(1, 0.6), {WHEEL}.axis(0, -0.1)]")
        app.until("sim.cars.yaw_rate[0, 0] > 0.05 and virtual.forces[-1] < -0.02")
        assert app.ask("max(map(abs, virtual.forces))") <= 0.5
        assert app.ask("screen._session.speaker._process.poll()") is None, "the sound plays"
        app.ask("setattr(window, 'focused', False)")
        app.until("virtual.forces[-1] == 0")
        app.ask("setattr(window, 'focused', True)")
        app.until("virtual.forces[-1] != 0")
        app.ask(f"{PEDALS}.unplug()")
        app.until("screen.paused and virtual.forces[-1] == 0")
        app.ask(f"{WHEEL}.unplug()")
        app.click("Resume")
        app.hold("w")
        app.until("sim.cars.controls[0, 0, 0] > 0.3 and not screen.paused")
    assert load_settings([]).player1.rig.throttle == "axis 1 from 1.000 to -1.000 of Pedals"


def test_a_rally_from_the_menu_through_a_crash_of_the_game_and_service_to_the_standings(display, tmp_path):
    wishes = {"stage": str(straight_road(tmp_path, 50)), "players": 1, "opponents": 2, "stages": 2}
    save_settings(load_settings([]).replace({f"race.{key}": value for key, value in wishes.items()}), [])

    def drive(app):
        app.click("Start the stage")
        app.hold("w")
        app.until("screen.race.over")
        app.release("w")

    with App(display, "rally", "--renderer", "gl") as app:
        app.click("Damage")
        app.click("Start")
        drive(app)
        first = app.ask("screen.race.dash.finish_time[0]")
    with App(display, "rally", "--renderer", "gl") as app:
        app.click("Resume")
        app.until("screen.servicing")
        app.drag("engine.max_torque", 0.5, 0.02)
        app.click("Done")
        drive(app)
        assert app.ask("sim.scene.damage")
        app.click("Go on")
        app.until("screen.event.over and 'Menu' in widgets")
        times = app.ask("screen.event.entries[0].times_s")
        assert abs(times[0] - first) < 1e-3 and times[1] > 1.2 * first
        app.click_to_quit("Quit")
        assert app.exit_code() == 0 and "Standings after stage 2 of 2" in app.output
