import tracemalloc

import pytest

import tsim
from tsim.compute.runtime import memory
from tsim.engine import memory_use


def scene_of(cars, boxes):
    scene = tsim.Scene(tsim.Stage.plane())
    for _ in range(cars):
        scene.add_car(tsim.CarSetup.load("rally_awd"))
    for box in range(boxes):
        scene.add_box((1, 1, 1), (20, 0, 0.5 + box))
    return scene


def peak_of(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("cars", "boxes", "slack"), [(1, 0, 1.3), (8, 0, 1.3), (1, 5, 2.5)])
def test_the_estimate_covers_what_is_allocated(cars, boxes, slack):
    scene = scene_of(cars, boxes)
    scene.build().step()  # Compiling is no part of it.
    peak = peak_of(lambda: scene.build(worlds=2000).step(2))
    assert peak < 2000 * memory_use.of_world(cars, boxes) < slack * peak


@pytest.mark.parametrize("worlds", [1_000_000, 10**12])
def test_what_cannot_fit_is_refused_before_it_is_allocated(worlds, monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 10**9)
    scene = scene_of(1, 0)

    def build():
        with pytest.raises(tsim.InputError, match=r"about [\d,.]+ GB of memory, but only 1.0 GB is free"):
            scene.build(worlds=worlds)

    assert peak_of(build) < 1e6


def test_what_the_gpu_cannot_hold_is_refused_too(monkeypatch):
    monkeypatch.setattr(memory, "available_on_gpu", lambda: 10**8)
    with pytest.raises(tsim.InputError, match=r"100,000 worlds .* but the GPU has only 100.0 MB free"):
        scene_of(1, 0).build(worlds=100_000)


def test_a_container_limit_counts(tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text("5000\n")
    (tmp_path / "memory.stat").write_text("anon 1200\nfile 3000\n")
    monkeypatch.setattr(memory, "Path", lambda _: tmp_path)
    assert memory.available() == 3800
    (tmp_path / "memory.max").write_text("max\n")
    assert memory.available() > 5000
