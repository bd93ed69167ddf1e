import json
import pickle
import zipfile

import added_member
import numpy as np
import pytest
from elsewhere import elsewhere

import tsim


def crash(worlds):
    """Two cars nose to nose, and a stack of boxes, so that a snapshot holds contacts too."""
    scene, setup = tsim.Scene(tsim.Stage.plane()), tsim.CarSetup.load("rally_awd")
    scene.add_car(setup, position=(-2.2, 0))
    scene.add_car(setup, position=(2.2, 0.5), heading=np.pi)
    scene.add_box((1, 1, 1), [(0, 5, 0.5), (0, 5, 1.5)])
    return scene.build(worlds=worlds)


def state(sim):
    return np.concatenate([sim.cars.position, sim.cars.velocity, sim.bodies.position], axis=1)


@pytest.fixture
def saved(tmp_path):
    """A file of three worlds in mid-crash, and their state half a second later."""
    sim = crash(3)
    sim.cars.drive(throttle=1, steer=[[-0.1], [0], [0.1]])
    sim.step(40)
    assert "car" in sim.contacts().kind_b
    sim.snapshot().save(tmp_path / "crash.npz")
    sim.step(30)
    return tmp_path / "crash.npz", state(sim)


def rewrite(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("snapshot.json"))
    change(header, arrays)
    np.savez(path, **arrays)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("snapshot.json", json.dumps(header))


def from_another_release(path):
    """Whose records and digests have nothing in common with these."""

    def age(header, arrays):
        header.update(release="0.0.1", exact_scene="other", exact_columns={"all": ["x"]})
        for name in [name for name in arrays if name.startswith("exact.")]:
            del arrays[name]

    rewrite(path, age)
    return tsim.Snapshot.load(path)


def carries_on(path, expected):
    sim = crash(3)
    sim.restore(tsim.Snapshot.load(path))
    sim.step(30)
    return np.array_equal(state(sim), expected) and np.allclose(sim.world_time, 70 / 60)


def test_a_loaded_snapshot_carries_on_to_the_bit(saved):
    path, expected = saved
    assert carries_on(path, expected)
    tsim.Snapshot.load(path).save(path.with_name("no suffix"))
    assert carries_on(path.with_name("no suffix"), expected)


def test_another_release_carries_on_from_mid_crash_to_within_two_millimetres(saved):
    """That is 4 mm/s on average. The speed at one instant says less: spinning tyres let go a frame apart."""
    sim = crash(3)
    sim.restore(from_another_release(saved[0]))
    sim.step(30)
    places = [0, 1, 4, 5]
    assert state(sim)[:, places] == pytest.approx(saved[1][:, places], abs=0.002)
    assert sim.world_time * 60 == pytest.approx([70] * 3)


def test_another_release_keeps_the_race_and_the_controls_though_its_presets_differ(tmp_path):
    def grid(stage, setup, **options):
        scene = tsim.Scene(stage, **options)
        for driver in ("auto", "manual", "manual"):
            scene.add_car(setup, driver=driver)
        return scene.build(worlds=2, seed=[3, 4] if options else 0)

    setup = tsim.CarSetup.load("rally_awd")
    old = grid(tsim.Stage.generate(3, length=400), setup, props=True)
    old.cars.place(progress=[[100, 390, 200]], speed=15)
    old.cars.drive(speed=12, gear=2, where=[[False, False, True]])
    old.step(60)
    old.snapshot().save(tmp_path / "race.npz")
    snapshot = from_another_release(tmp_path / "race.npz")
    with pytest.raises(tsim.InputError, match=r"stage differs.*snapshot\.stage"):
        grid(tsim.Stage.generate(4, length=400), setup).restore(snapshot)

    new = grid(snapshot.stage, setup.replace({"chassis.mass": 1310}))
    new.restore(snapshot)
    for sim in (old, new):
        sim.step(60)
    assert new.cars.finish_time == pytest.approx(old.cars.finish_time, nan_ok=True)
    assert np.isfinite(new.cars.finish_time[:, 1]).all() and (new.cars.gear[:, 2] == 2).all()
    assert new.cars.progress == pytest.approx(old.cars.progress, abs=0.2)


def test_another_release_keeps_particles_pins_and_broken_sticks(tmp_path):
    def hanging(order):
        scene = tsim.Scene()
        scene.add_particles([(0, 0, 0), (1, 0, 0), (0, 0, -1)], mass=(np.inf, 1, 1))
        for pair, strain in [((0, 1), np.inf), ((0, 2), 0.01), ((1, 2), 0.01)][::order]:
            scene.add_sticks(pair[::order], compliance=0.01 * (strain < 1), breaking_strain=strain)
        return scene.build()

    old, new = hanging(1), hanging(-1)
    old.step(30)
    old.particles.set(pinned=True, where=[[False, True, False]])
    old.snapshot().save(tmp_path / "torn.npz")
    new.restore(from_another_release(tmp_path / "torn.npz"))
    for sim in (old, new):
        sim.step(10)
    assert old.particles.broken.tolist() == new.particles.broken[:, ::-1].tolist() == [[False, True, True]]
    assert new.particles.position == pytest.approx(old.particles.position, abs=1e-4)


def test_a_snapshot_of_no_worlds_is_a_file_too(tmp_path):
    sim = crash(1)
    sim.snapshot([]).save(tmp_path / "none.npz")
    for snapshot in (tsim.Snapshot.load(tmp_path / "none.npz"), from_another_release(tmp_path / "none.npz")):
        sim.restore(snapshot)
        assert len(snapshot) == 0


def test_a_newer_format_is_refused_by_name(saved):
    rewrite(saved[0], lambda header, _: header.update(format=2))
    with pytest.raises(tsim.InputError, match=r"crash\.npz: has format 2.*Upgrade"):
        tsim.Snapshot.load(saved[0])


def test_a_misfit_leaves_the_simulation_as_it_was(saved):
    other = tsim.Scene(tsim.Stage.plane())
    other.add_car(tsim.CarSetup.load("rally_awd"))
    with pytest.raises(tsim.InputError, match="another scene"):
        other.build(worlds=3).restore(tsim.Snapshot.load(saved[0]))

    rewrite(saved[0], lambda _, arrays: arrays.update({"exact.cars": arrays["exact.cars"][:-1]}))
    sim = crash(3)
    before = state(sim)
    with pytest.raises(tsim.InputError, match="damaged"):
        sim.restore(tsim.Snapshot.load(saved[0]))
    rewrite(saved[0], lambda _, arrays: arrays.pop("particles.pinned"))
    with pytest.raises(tsim.InputError, match="damaged"):
        sim.restore(from_another_release(saved[0]))
    assert np.array_equal(state(sim), before)


def test_contacts_of_bodies_that_do_not_exist_are_dropped(saved):
    def spoil(header, arrays):
        arrays["exact.manifolds"][:, header["exact_columns"]["manifolds"].index("b")] = 1e6

    rewrite(saved[0], spoil)
    sim = crash(3)
    sim.restore(tsim.Snapshot.load(saved[0]))
    assert len(sim.contacts().world) == 0
    sim.step(30)
    assert state(sim)[..., -2:, :] == pytest.approx(saved[1][..., -2:, :], abs=0.01)


def test_damage_is_refused_or_harmless(saved):
    path, whole, random = saved[0], saved[0].read_bytes(), np.random.default_rng(0)
    sim, refused = crash(3), 0
    sim.restore(tsim.Snapshot.load(path))
    expected = state(sim)
    for turn in range(60):
        data = bytearray(whole)
        data[random.integers(len(data))] ^= 1 << random.integers(8)
        path.write_bytes(data if turn % 4 else whole[: random.integers(len(whole))])
        try:
            sim.restore(tsim.Snapshot.load(path))
        except tsim.InputError:
            refused += 1
        assert np.array_equal(state(sim), expected)
    assert refused > 30


def test_other_files_are_refused(saved, tmp_path):
    rewrite(saved[0], lambda _, arrays: arrays.update(worlds=np.array([0, 1, 2], object)))
    (tmp_path / "pickle").write_bytes(pickle.dumps([1]))
    for path in (saved[0], tmp_path / "pickle", tmp_path / "missing", tmp_path, 3):
        with pytest.raises(tsim.InputError):
            tsim.Snapshot.load(path)
    with pytest.raises(tsim.InputError, match="cannot be written"):
        crash(1).snapshot().save(tmp_path / "missing" / "crash.npz")


def test_a_member_that_is_added_to_a_record_is_kept_and_is_zero_in_older_files(tmp_path):
    older = added_member.build()
    older.step(20)
    older.snapshot().save(tmp_path / "older.npz")
    files = tmp_path / "older.npz", tmp_path / "new.npz"
    (*kept, lacking), positions = elsewhere({}, added_member.round_trips, *files, added_member.renumbered)
    assert kept == [[[3, 4]] * 5] * 3
    assert lacking == [[0, 0]] * 5
    assert positions == pytest.approx(older.bodies.position, abs=1e-6)
