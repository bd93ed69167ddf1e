import pytest

import tsim
from tsim.ui.tuner.draft import Draft

TEXT = """\
# My car
extends = "rally_awd"

[brakes]
bias = 0.6  # after Tuesday's spin

[chassis]
mass = 1200.0
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "mine.toml").write_text(TEXT)
    return tmp_path / "mine.toml"


def test_a_drag_is_one_step_to_undo_and_a_new_change_ends_redo(path):
    draft = Draft(path)
    for bias in (0.61, 0.62, 0.63):
        draft.change({"brakes.bias": bias}, gesture=True)
    draft.end_gesture()
    draft.change({"brakes.bias": 0.7}, gesture=True)
    seen = []
    for step in (draft.undo, draft.undo, draft.undo, draft.redo):
        step()
        seen.append(draft.setup["brakes.bias"])
    assert seen == [0.63, 0.6, 0.6, 0.63]
    draft.change({"chassis.mass": 1000})
    assert not draft.can_redo


def test_saving_changes_only_the_value(path):
    draft = Draft(path)
    draft.change({"brakes.bias": 0.55})
    draft.save()
    assert path.read_text() == TEXT.replace("0.6 ", "0.55 ")
    assert not draft.unsaved
    draft.undo()
    assert draft.unsaved == {"brakes.bias": 0.6}


def test_an_editors_change_joins_the_unsaved_ones_even_just_before_a_save(path):
    draft = Draft(path)
    draft.change({"brakes.bias": 0.55})
    path.write_text(TEXT.replace("1200.0", "999.0"))
    draft.save()
    assert path.read_text() == TEXT.replace("1200.0", "999.0").replace("0.6 ", "0.55 ")
    assert draft.setup["chassis.mass"] == 999


def test_a_change_to_the_file_that_it_extends_is_seen_too(path, tmp_path):
    (tmp_path / "child.toml").write_text('extends = "mine.toml"\n')
    draft = Draft(tmp_path / "child.toml")
    path.write_text(TEXT.replace("1200.0", "999.0"))
    draft.watch()
    assert draft.setup["chassis.mass"] == 999

    (tmp_path / "far").mkdir()
    draft.save(tmp_path / "far" / "copy.toml")
    assert tsim.CarSetup.load(tmp_path / "far" / "copy.toml") == draft.setup


@pytest.mark.parametrize(
    ("text", "words"),
    [(TEXT + "mas = 3", 'Did you mean "chassis.mass"'), (TEXT + "[oops", "TOML"), ("", "no setup")],
)
def test_a_broken_edit_keeps_the_last_good_setup_and_is_never_overwritten(path, text, words):
    draft = Draft(path)
    good = draft.setup
    path.write_text(text)
    draft.watch()
    assert words in draft.error
    assert draft.setup == good
    with pytest.raises(tsim.InputError, match="Not saved"):
        draft.save()
    assert path.read_text() == text
    path.write_text(TEXT.replace("0.6", "0.45"))
    draft.watch()
    assert (draft.error, draft.setup["brakes.bias"]) == ("", 0.45)


def test_a_file_that_was_deleted_can_be_saved_again(path):
    draft = Draft(path)
    path.unlink()
    draft.save()
    assert tsim.CarSetup.load(path)["chassis.mass"] == 1200


def test_unsaved_changes_outlive_the_process_until_they_are_saved_or_undone(path, home):
    draft = Draft(path)
    draft.change({"brakes.bias": 0.55, "gearbox.gears": 4})
    draft.keep_safe()
    path.write_text(TEXT.replace("1200.0", "999.0"))
    again = Draft(path)
    assert again.unsaved == {"brakes.bias": 0.55, "gearbox.gears": 4}
    assert again.setup["chassis.mass"] == 999
    assert not Draft("rally_awd").unsaved
    again.undo()
    again.keep_safe()
    assert not list((home / "unsaved").iterdir())


def test_a_damaged_or_unwritable_store_is_said_and_stops_nothing(path, home):
    draft = Draft(path)
    draft.change({"brakes.bias": 0.55})
    draft.keep_safe()
    (kept,) = (home / "unsaved").iterdir()
    kept.write_text("changes = [")
    assert "could not be taken up" in Draft(path).remarks[0]
    kept.unlink()
    kept.parent.rmdir()
    kept.parent.write_text("in the way")
    draft.change({"brakes.bias": 0.5})
    draft.keep_safe()
    assert "would not survive" in draft.remarks[-1]


def test_a_preset_is_saved_as_a_copy_with_its_comments(tmp_path):
    draft = Draft("bmw_320i")
    preset = draft.path.read_text()
    draft.change({"brakes.bias": 0.75})
    draft.keep_safe()
    with pytest.raises(tsim.InputError, match="presets stay"):
        draft.save()
    draft.save(tmp_path / "copy.toml")
    assert (tmp_path / "copy.toml").read_text() == preset.replace("bias = 0.66", "bias = 0.75")
    assert not draft.is_preset
    assert not Draft("bmw_320i").unsaved
