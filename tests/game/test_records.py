from dataclasses import replace

import numpy as np
import pytest
from posing import short_stage, steady_run

import tsim
from tsim.game.records import Records
from tsim.game.replay_frames import frame_type
from tsim.stage.design import to_text


def offer(records, time, car="rally_awd"):
    return records.offer(car, time, [time / 3, time / 2], steady_run(seconds=0.2).of_one_car(0))


@pytest.fixture
def remarks():
    return []


@pytest.fixture
def records(remarks):
    kept = Records(short_stage(), 1, remarks)
    assert offer(kept, 30.0)
    return kept


def test_only_a_quicker_run_takes_the_record_and_it_lasts(records, remarks):
    assert not offer(records, 31.0)
    assert offer(records, 27.0)
    record = Records(short_stage(), 1, remarks).find("rally_awd")
    assert (record.best.time_s, record.best.splits_s) == (27.0, (9.0, 13.5))
    assert record.ghost.dash(1).finish_time == [27.0]
    assert remarks == []


def test_each_stage_car_and_number_of_laps_has_its_own(records):
    assert records.find("rally_rwd") is None
    assert Records(short_stage("snow"), 1, []).find("rally_awd") is None
    assert Records(short_stage(), 2, []).find("rally_awd") is None


def test_a_cars_name_cannot_lead_out_of_the_folder(records, home):
    assert offer(records, 40.0, '../../a "b": ü')
    assert records.path('../../a "b": ü').parent == home / "best"
    assert records.find('../../a "b": ü').best.time_s == 40.0


def test_another_copy_of_the_game_cannot_overwrite_a_better_time(records):
    assert offer(Records(short_stage(), 1, []), 20.0)
    assert not offer(records, 25.0)


@pytest.mark.parametrize("damage", [b"", b"\x00\xff nonsense", b"time_s = -1"])
@pytest.mark.parametrize("suffix", [".toml", ".replay"])
def test_damage_to_either_file_loses_no_time(records, remarks, suffix, damage):
    records.path("rally_awd").with_suffix(suffix).write_bytes(damage)
    assert records.find("rally_awd").best.time_s == 30.0
    assert suffix in remarks[0]
    assert not offer(records, 31.0)
    assert offer(records, 29.0)
    assert records.find("rally_awd").ghost


def test_a_time_from_a_newer_release_stays_and_the_new_one_holds_for_this_run(records, remarks):
    path = records.path("rally_awd")
    path.write_text("format = 2\nticks = 5")
    assert offer(records, 29.0) and records.find("rally_awd").best.time_s == 29.0
    assert path.read_text() == "format = 2\nticks = 5" and not list(path.parent.glob("*.kept"))
    assert all(f"{path.name}: has format 2" in remark for remark in remarks)


def test_where_nothing_can_be_written_the_time_holds_for_this_run(home, remarks):
    home.write_text("a file is in the way")
    records = Records(short_stage(), 1, remarks)
    assert offer(records, 30.0)
    assert records.find("rally_awd").best.time_s == 30.0
    assert "could not be saved" in remarks[0]


def test_a_time_of_0_1_0_is_found_though_the_roads_heights_are_now_cleaned_otherwise(
    tmp_path, remarks, monkeypatch
):
    x = np.arange(0, 300, 2.0)
    np.savetxt(
        tmp_path / "road.csv", np.c_[x, 0 * x, np.exp(-(((x - 99) / 9) ** 2))], delimiter=",", header="x,y,z"
    )
    stage = tsim.Stage.load(tmp_path / "road.csv")
    points = (np.array(stage._source.road.points) * (1, 1, 0.5, 1, 1, 1)).tolist()
    line = stage._source.road.model_copy(update={"points": points})
    old = tsim.Stage._from_text(to_text(stage._source.model_copy(update={"road": line, "roughness": None})))
    ghost = replace(steady_run(seconds=0.2).of_one_car(0), stage_text=old._to_text())
    Records(old, 1, remarks).offer("of this release", 30.0, [], ghost)
    kind = frame_type(1, 0, version=1)
    monkeypatch.setattr("tsim.game.replay.FORMAT", 1)
    ghost = replace(ghost, frames=ghost.frames[list(kind.names)].astype(kind))
    Records(old, 1, remarks).offer("of 0.1.0", 30.0, [], ghost)
    records = Records(stage, 1, remarks)
    assert old._key != stage._key and records.find("of 0.1.0").ghost and not records.find("of this release")
