"""Runs the `tsim` command, or a script, and answers a test's questions between its frames.

Each line on standard input is an expression, whose value goes back as a line of JSON on a pipe. It can use
`window`, `sim` (the race's, or else the last one built), `screen` (the game's), `find("ClassName")`,
`widgets` (the rectangle of each button and slider in the last frame, by label), `frame`, `np`, `glfw`
and `virtual`, which plugs in joysticks.
"""

import gc
import json
import os
import runpy
import select
import sys

from imgui_bundle import imgui

# isort: split
import glfw
import numpy as np
import virtual_joysticks

from tsim.simulation.simulation import Scene
from tsim.ui.session import Session
from tsim.ui.window.window import Window

WIDGETS = ("button", "small_button", "checkbox", "combo", "collapsing_header", "begin_tab_item", "selectable")
WIDGETS += ("slider_float", "slider_int", "input_int", "input_text", "input_text_with_hint")
answers = os.fdopen(int(sys.argv.pop(1)), "w", buffering=1)
widgets, sessions = {}, []


def find(name):
    return [thing for thing in gc.get_objects() if type(thing).__name__ == name][-1]


names = {"widgets": widgets, "find": find, "frame": 0, "np": np, "glfw": glfw, "imgui": imgui}
names["virtual"] = virtual_joysticks


def after(owner, name, then):
    original = getattr(owner, name)

    def wrapped(*arguments, **keywords):
        result = original(*arguments, **keywords)
        then(result, *arguments)
        return result

    setattr(owner, name, wrapped)


def note_widget(_, label, *rest):
    widgets[label.split("###")[-1].removeprefix("##")] = [
        *imgui.get_item_rect_min(),
        *imgui.get_item_rect_max(),
    ]


def answer(_, window):
    names.update(window=window, frame=names["frame"] + 1, screen=sessions[-1].screen if sessions else None)
    if hasattr(names["screen"], "race"):
        names["sim"] = names["screen"].race.sim
    if select.select([sys.stdin], [], [], 0)[0]:
        if not (question := sys.stdin.readline()):
            sys.exit("the test has gone")
        try:
            reply = {"value": eval(question, names)}
        except Exception as error:
            reply = {"error": repr(error)}
        print(json.dumps(reply, default=lambda value: value.tolist()), file=answers)
    widgets.clear()


for widget in WIDGETS:
    after(imgui, widget, note_widget)
after(Scene, "build", lambda sim, *_: names.update(sim=sim))
after(Session, "__init__", lambda _, session, *rest: sessions.append(session))
after(Window, "end_frame", answer)
if sys.argv[1].endswith(".py"):
    runpy.run_path(sys.argv.pop(1), run_name="__main__")
else:
    runpy.run_module("tsim.apps", run_name="__main__")
