import json
import pickle

import numpy as np
import pytest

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
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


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


def test_columns_are_found_by_name(saved):
    def shuffle(header, arrays):
        for table, names in header["columns"].items():
            header["columns"][table] = [*names[::-1], "since.retired"]
            values = arrays[f"state.{table}"]
            arrays[f"state.{table}"] = np.column_stack([values[:, ::-1], np.ones(len(values), np.float32)])

    rewrite(saved[0], shuffle)
    assert carries_on(*saved)


def test_a_newer_format_is_refused_by_name(saved):
    rewrite(saved[0], lambda header, _: header.update(format=2))
    with pytest.raises(tsim.InputError, match=r"crash\.npz: has format 2.*Upgrade"):
        tsim.Snapshot.load(saved[0])


def test_a_misfit_leaves_the_simulation_as_it_was(saved):
    other = tsim.Scene(tsim.Stage.plane())
    other.add_car(tsim.CarSetup.load("rally_awd"))
    with pytest.raises(tsim.InputError, match="another scene"):
        other.build(worlds=3).restore(tsim.Snapshot.load(saved[0]))

    rewrite(saved[0], lambda _, arrays: arrays.update({"state.cars": arrays["state.cars"][:-1]}))
    sim = crash(3)
    before = state(sim)
    with pytest.raises(tsim.InputError, match="damaged"):
        sim.restore(tsim.Snapshot.load(saved[0]))
    assert np.array_equal(state(sim), before)


def test_contacts_of_bodies_that_do_not_exist_are_dropped(saved):
    def spoil(header, arrays):
        arrays["state.manifolds"][:, header["columns"]["manifolds"].index("b")] = 1e6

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
