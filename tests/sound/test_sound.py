"""Sound, rendered offline and held against the physics."""

import shutil
import subprocess
import time
import wave
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from posing import BLUE, RED, cast_of, short_stage, standing

import tsim
from tsim.game.hearing import Hearing
from tsim.game.pace_notes import read_road
from tsim.game.plan import Plan
from tsim.game.race import Race
from tsim.render.pose_reader import PoseReader
from tsim.render.poses import Cast, EngineNote
from tsim.sound.loops import RATE
from tsim.sound.shots import shot
from tsim.sound.soundscape import Ear, Soundscape, Volumes
from tsim.sound.speaker import Speaker
from tsim.sound.synthesiser import Score, Synthesiser

RIGHT = np.array([0, -1.0, 0])
ABOARD = [Ear(RIGHT, 0)]
OLD_REPLAY = Path(__file__).parents[1] / "promises" / "written" / "0.1.0" / "race.replay"


def only(*names):
    return Volumes(**{name: float(name in names) for name in ("engines", "tyres", "effects", "calls")})


def listen(cast, moments, ears=ABOARD, volumes=Volumes()):  # noqa: B008
    """Gives the samples, and the names of the shots."""
    soundscape, synthesiser, blocks, shots = Soundscape(), Synthesiser(), [], []
    for poses in moments:
        synthesiser.play(score := soundscape.hear(cast, poses, ears, volumes))
        blocks.append(synthesiser.render())
        shots += [name for name, *_ in score.shots]
    return np.concatenate(blocks), shots


def driven(sim, frames):
    read = PoseReader(sim)
    for _ in range(frames):
        sim.step()
        yield read()


def pitch(samples):
    spectrum = np.abs(np.fft.rfft(samples.mean(axis=1) * np.hanning(len(samples)), 10 * RATE))
    return spectrum.argmax() / 10


def one_car(name="rally_awd", surface="tarmac", **placing):
    scene = tsim.Scene(tsim.Stage.plane(surface))
    scene.add_car(tsim.CarSetup.load(name), **placing)
    return scene


@pytest.mark.parametrize(("car", "cylinders"), [("rally_awd", 4), ("bmw_e90", 6), ("pickup", 8)])
@pytest.mark.parametrize("speed", [0, 12, 30])
def test_an_engines_pitch_is_its_firing_rate(car, cylinders, speed):
    sim = one_car(car, speed=speed).build()
    sim.cars.drive(speed=speed)
    sim.step(240)
    samples, _ = listen(Cast.of(sim.scene), driven(sim, 60))
    assert pitch(samples) == pytest.approx(sim.cars.engine_rpm[0, 0] / 60 * cylinders / 2, rel=0.02)


@pytest.mark.parametrize("cylinders", [1, 3, 5, 12, 16])
def test_so_it_is_for_any_number_of_cylinders_and_load_makes_it_brighter(cylinders):
    cast, brightness = Cast((replace(cast_of(RED).cars[0], engine=EngineNote(cylinders)),)), []
    for load in (0, 1):
        samples, _ = listen(cast, [standing((0, 0, 0), engine_load=np.full(1, load))] * 40)
        assert pitch(samples) == pytest.approx(3000 / 60 * cylinders / 2, rel=0.02)
        brightness.append(np.diff(samples[:, 0]).std() / samples[:, 0].std())
    assert brightness[1] > 1.5 * brightness[0]


def test_a_motor_is_silent_at_rest_and_whines_in_step_with_its_speed():
    heard = []
    for speed in (0, 10, 25):
        sim = one_car("electric_saloon", speed=speed).build()
        sim.cars.drive(speed=speed)
        sim.step(120)
        heard.append(listen(Cast.of(sim.scene), driven(sim, 30), volumes=only("engines"))[0])
    assert heard[0].std() < 0.01 * heard[1].std()
    assert pitch(heard[2]) / pitch(heard[1]) == pytest.approx(2.5, rel=0.02)


@pytest.mark.parametrize("surface", ["tarmac", "gravel", "snow"])
def test_tyre_noise_rises_with_slip(surface):
    sim, levels = one_car(surface=surface, speed=20).build(), []
    for steer, handbrake, settling in ((0, 0, 30), (0.7, 0, 60), (0.7, 1, 30)):
        sim.cars.drive(speed=20, steer=steer, handbrake=handbrake)
        sim.step(settling)
        levels.append(listen(Cast.of(sim.scene), driven(sim, 15), volumes=only("tyres"))[0].std())
    assert 1.2 * levels[0] < levels[1] < levels[2] / 1.2


def test_a_passing_cars_pitch_falls_as_doppler_says_and_it_crosses_from_side_to_side():
    moments = [
        standing((8, 40 * (3 - frame / 60), 0), time=frame / 60, velocity=np.array([(0, -40.0, 0)]))
        for frame in range(360)
    ]
    samples, _ = listen(cast_of(RED), moments, [Ear(RIGHT, None, np.zeros(3))], only("engines"))
    coming, going, passing = samples[:RATE], samples[-RATE:], samples[round(2.8 * RATE) : round(3.2 * RATE)]
    assert [pitch(coming), pitch(going)] == pytest.approx([100 * 343 / 303, 100 * 343 / 383], rel=0.01)
    assert coming[:, 0].std() > 2 * coming[:, 1].std() and going[:, 1].std() > 2 * going[:, 0].std()
    assert passing.std() > 5 * coming.std()


def test_split_screen_players_are_equally_loud_wherever_they_are():
    ears = [Ear(RIGHT, 0, pan=-0.6), Ear(RIGHT, 1, pan=0.6)]
    for apart in (3, 500):
        poses = standing([(0, 0, 0), (apart, 0, 0)])
        first, second = Soundscape().hear(cast_of(RED, BLUE), poses, ears, Volumes()).gains.reshape(2, -1, 2)
        assert first == pytest.approx(second[:, ::-1]) and first[0, 0] > first[0, 1] > 0


def test_a_crash_a_landing_and_gear_changes_are_heard_but_a_recovery_is_not():
    scene = one_car(position=(0, 0, 1.2), speed=10)
    scene.add_box((1, 20, 4), (90, 0, 2), mass=np.inf)
    sim = scene.build()
    sim.cars.drive(throttle=1)
    _, shots = listen(Cast.of(scene), driven(sim, 330))
    assert shots[0] == "landing" and shots.index("shift") < len(shots) - 1 - shots[::-1].index("crash")

    def recovered():
        sim.cars.place(position=(0, 50), speed=25)
        yield from driven(sim, 5)
        sim.cars.place(position=(-3, 50))
        yield from driven(sim, 5)

    assert "crash" not in listen(Cast.of(scene), recovered())[1]


def test_the_limiter_stutters():
    sim = one_car().build()
    sim.cars.drive(throttle=1, gear=0)
    sim.step(120)
    samples, _ = listen(Cast.of(sim.scene), driven(sim, 60))
    assert pitch(
        np.abs(samples).reshape(-1, 200, 2).mean(axis=1).repeat(200, 0) - np.abs(samples).mean()
    ) == pytest.approx(13, abs=1)


def test_nothing_clicks_or_clips_however_the_score_jumps():
    """A sine's second difference is (2πf / rate)² of its size, and a click's is the size of its step."""
    random, synthesiser, blocks = np.random.default_rng(0), Synthesiser(), []
    for _ in range(200):
        count = random.integers(0, 4)
        whines = (
            random.integers(5, 7, count),
            random.uniform(0.05, 0.3, count),
            random.uniform(0, 0.1, (count, 2)),
        )
        synthesiser.play(Score(*whines))
        blocks += [synthesiser.render() for _ in range(random.integers(1, 12))]
    assert np.abs(np.diff(np.concatenate(blocks), 2, axis=0)).max() < 1e-3
    synthesiser.play(Score(shots=(("crash", np.full(2, 9.0)),) * 20))
    assert 0.9 < np.abs(synthesiser.render()).max() < 1
    for name in ("count", "go", "crash", "landing", "shift", "left 0", "right 6", "finish"):
        assert np.abs(shot(name)[[0, 1, -2, -1]]).max() < 1e-3


def test_a_car_that_is_not_finite_is_silent():
    poses = standing([(0, 0, 0), (np.nan,) * 3], engine_rpm=np.array([3000, np.nan]))
    samples, _ = listen(cast_of(RED, BLUE), [poses] * 30)
    assert pitch(samples) == pytest.approx(100, rel=0.02)


def test_a_race_has_its_countdown_and_one_cue_for_each_note():
    stage = short_stage()
    race = Race(Plan(stage, (tsim.CarSetup.load("rally_awd"),), 0, 8), recorded=False)
    hearing, synthesiser, calls, peak = Hearing(stage, 1), Synthesiser(), [], 0
    while np.isnan(race.dash.finish_time[0]):
        score = hearing.score(race.cast, race.poses(), race.dash, ABOARD, Volumes(master=1), 1)
        calls += [name for name, *_ in score.shots if name not in ("shift", "crash", "landing")]
        synthesiser.play(score)
        peak = max(peak, np.abs(synthesiser.render()).max())
        race.step()
    notes = [note for note in read_road(stage._road) if note.until > 0]
    assert calls[:4] == ["count", "count", "count", "go"] and calls[-1] == "finish"
    assert len(calls) == 5 + len(notes) and 0.2 < peak < 0.95


def test_a_replay_of_format_1_has_sound(command):
    shutil.copy(OLD_REPLAY, "old.replay")
    assert command("replay", "old.replay", "--audio", "old.wav")[0] == 0
    with wave.open("old.wav") as file:
        samples = np.frombuffer(file.readframes(10**6), np.int16).reshape(-1, 2) / 32767
    assert len(samples) == RATE / 2 and pitch(samples) == pytest.approx(0.5 * 7200 / 30, rel=0.02)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_sound_goes_on_while_the_game_sends_nothing(tmp_path, monkeypatch):
    """SDL's disk driver writes what it would play, with silence wherever its queue ran dry."""
    file = tmp_path / "heard.raw"
    monkeypatch.setenv("SDL_AUDIODRIVER", "disk")
    monkeypatch.setenv("SDL_DISKAUDIOFILE", str(file))
    monkeypatch.setenv("SDL_DISKAUDIODELAY", "60")  # Slower than life, so that a busy machine keeps up.
    speaker = Speaker(remarks := [])
    speaker.play(Soundscape().hear(cast_of(RED), standing((0, 0, 0)), ABOARD, Volumes()))
    wait_for(lambda: file.exists() and (np.fromfile(file, np.float32) != 0).sum() > 0.5 * RATE)
    speaker.close()
    heard = np.trim_zeros(np.fromfile(file, np.float32)[::2])[: RATE // 4]
    assert remarks == [] and (heard != 0).all() and pitch(heard[:, None]) == pytest.approx(100, rel=0.02)


def test_the_driver_that_pettingzoo_picks_as_it_is_imported_is_not_used(monkeypatch):
    monkeypatch.setenv("SDL_AUDIODRIVER", "dsp")
    monkeypatch.setattr(subprocess, "Popen", start := Mock(wraps=subprocess.Popen))
    speaker = Speaker([])
    speaker.play(Soundscape().hear(cast_of(RED), standing((0, 0, 0)), ABOARD, Volumes()))
    speaker.close()
    assert "SDL_AUDIODRIVER" not in start.call_args.kwargs["env"]


def test_with_no_sound_device_it_says_so_once(monkeypatch, capsys):
    monkeypatch.setenv("SDL_AUDIODRIVER", "none")
    speaker, score = (
        Speaker(remarks := []),
        Soundscape().hear(cast_of(RED), standing((0, 0, 0)), ABOARD, Volumes()),
    )
    wait_for(lambda: speaker.play(score) or remarks)
    for _ in range(5):
        speaker.play(score)
    assert len(remarks) == 1 == capsys.readouterr().err.count("no sound device")
