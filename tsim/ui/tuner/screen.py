"""`tsim tune`: the picture, the setup beside it, and the timeline and plots below."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from imgui_bundle import imgui

from tsim.constants import FRAME, FRAME_RATE
from tsim.errors import InputError
from tsim.game.clock import Clock
from tsim.game.controls import Hands, Intent
from tsim.game.feedback import Feeling
from tsim.ground.surfaces import SURFACES
from tsim.lab.history import COMPUTER, Inputs
from tsim.lab.workbench import Workbench
from tsim.sound.soundscape import Soundscape
from tsim.ui.session import Session
from tsim.ui.tuner import telemetry
from tsim.ui.tuner.compare_tab import CompareTab
from tsim.ui.tuner.draft import Draft
from tsim.ui.tuner.limits_tab import LimitsTab
from tsim.ui.tuner.scene_view import SceneView
from tsim.ui.tuner.setup_panel import SetupPanel, free_name
from tsim.ui.tuner.what_if_tab import WhatIfTab
from tsim.ui.window.input import Input
from tsim.ui.window.keyboard import keyboard
from tsim.ui.window.widgets import pressed

WATCH_EVERY = 0.25
"""s between looks at the setup's file, and between copies of the unsaved changes."""
REWIND_RATE = 3.0
"""Seconds of the drive for each second that the key is held."""
TABS = ("Driving", "Wheels", "Body", "Dampers", "Limits", "What if", "A against B", "Keys")
_SHORTCUTS = {
    "b": "hold to rewind",
    "p": "pause, or go on",
    "g": "computer drives",
    "l": "loop the section",
    "f": "force arrows",
}


class TuneScreen:
    def __init__(self, session: Session, draft: Draft, bench: Workbench) -> None:
        self._session, self.draft, self.bench = session, draft, bench
        self.input, self._hands, self._clock = Input(session.settings, 1), Hands(), Clock()
        self.view = SceneView(bench, session.settings.player(0).camera)
        self.what_if, self._compare = WhatIfTab(bench, draft), CompareTab(bench, draft)
        self.limits = LimitsTab(bench)
        self.panel = SetupPanel(draft, bench.device, self._ask_what_if)
        self.computer = self.by_distance = False
        self.tab, self._wanted_tab = TABS[0], ""
        self._gear: int | None = None
        self._soundscape, self._feeling = Soundscape(), Feeling(0)
        self._rewound: float | None = None
        self._throttle = self._watched = 0.0
        for title, side in (("Timeline", "strip"), ("Setup", "right"), ("Plots", "bottom")):
            session.window.dock(title, side)

    @contextmanager
    def _remarking(self) -> Iterator[None]:
        """What cannot be done is said, and the window carries on."""
        try:
            yield
        except InputError as error:
            self._session.remarks.append(str(error))

    def frame(self, seconds: float) -> None:
        session, window, bench = self._session, self._session.window, self.bench
        with self._remarking():
            self._drive(seconds, self._read_input(seconds))
        self._work_between_frames(seconds)
        for title, fill in (("Timeline", self._timeline), ("Setup", self._setup), ("Plots", self._plots)):
            with window.panel(title) as shown, self._remarking():
                if shown:
                    fill()
        with self._remarking():
            bench.tune(self.draft.setup)
        session.remarks += self.draft.remarks
        self.draft.remarks.clear()
        with window.picture() as picture:
            paths = self.what_if if self._showing_paths else None
            self.view.draw(picture, seconds, self._clock.share, paths, self._status(), session.remarks)
            session.show_remarks(picture)
        if session.speaker.on and bench.cursor is None and (heard := self.view.heard):
            session.score = self._soundscape.hear(*heard, session.settings.volume)

    @property
    def _showing_paths(self) -> bool:
        return self.what_if.showing and self.tab == "What if"

    def _work_between_frames(self, seconds: float) -> None:
        if time.monotonic() - self._watched > WATCH_EVERY:
            self._watched = time.monotonic()
            self.draft.watch()
            self.draft.keep_safe()
        # A share of the frame, so that a slow display does not make the answers slow too.
        frame = min(max(seconds, FRAME), 0.1)
        self.what_if.advance(seconds, 0.6 * frame)
        if self.tab == "Limits":
            self.limits.advance(0.5 * frame)
        if not self.what_if.work:
            self.panel.headlines.advance((0.2 if self.bench.cursor is None else 0.5) * frame)

    # ---- Driving ----

    def _pressed(self, name: str, *, held: bool = False) -> bool:
        """One of the tuner's own keys, unless the user drives with it."""
        io, key = imgui.get_io(), getattr(imgui.Key, name)
        down = imgui.is_key_down(key) and not io.want_text_input if held else pressed(key)
        return down and not any(keyboard.typing(name) in places.values() for places in self.input.places[:2])

    def _read_input(self, seconds: float) -> Intent:
        bench, draft, io = self.bench, self.draft, imgui.get_io()
        commanding = io.key_ctrl and not imgui.is_key_down(imgui.Key.right_ctrl)  # That one is a handbrake.
        intent = self.input.poll([keyboard.typing(letter) for letter in "zys"] if commanding else ())[0]
        if commanding:
            if pressed(imgui.Key.z) or pressed(imgui.Key.y):
                (draft.redo if io.key_shift or pressed(imgui.Key.y) else draft.undo)()
            if pressed(imgui.Key.s):
                self.panel.save(elsewhere=io.key_shift)
        if self._pressed("b", held=True):
            self._rewound = (
                bench.shown if self._rewound is None else self._rewound
            ) - seconds * REWIND_RATE * FRAME_RATE
            bench.hold(round(self._rewound))
        elif self._rewound is not None:
            self._rewound, self._throttle = None, 0.0  # A throttle that is still held goes on at once.
        if (
            self._pressed("p")
            or self.input.start_pressed
            or ((self._session.window.minimised or self.input.unplugged) and bench.cursor is None)
        ):
            self._toggle_hold()
        if self._pressed("l"):
            self._toggle_loop()
        if pressed(imgui.Key.f5):
            bench.restart()
        if self._pressed("g"):  # During a pause it always hands over, and goes on.
            self.computer = not self.computer or bench.cursor is not None
            bench.resume()
        self.view.arrows ^= self._pressed("f")
        if "camera" in intent.pressed:
            (self.what_if.toggle_following if self._showing_paths else self.view.next_camera)()
        if "recover" in intent.pressed:
            bench.recover()
        if intent.throttle > 0.3 >= self._throttle and self._rewound is None:
            bench.resume()
            bench.loop, self.computer = None, False
        self._throttle = intent.throttle
        return intent

    def _toggle_hold(self) -> None:
        (self.bench.hold if self.bench.cursor is None else self.bench.resume)()

    def _toggle_loop(self) -> None:
        if self.bench.loop:
            self.bench.loop, self.computer = None, True
        else:
            self.bench.start_loop()

    def _drive(self, seconds: float, intent: Intent) -> None:
        bench = self.bench
        manual = self._session.settings.player(0).manual_gears and "gearbox.gears" in bench.setup._values
        if manual:
            gear = int(bench.history["gear"][bench.shown]) if self._gear is None else self._gear
            gear += ("gear_up" in intent.pressed) - ("gear_down" in intent.pressed)
            held = bench.cursor is not None or self.computer or bench.loop
            self._gear = None if held else min(max(gear, -1), bench.setup["gearbox.gears"])
        feeling = self.input.feels(0) and bench.cursor is None and not (self.computer or bench.loop)
        for _ in range(self._clock.frames(seconds) if bench.cursor is None else 0):
            bench.step(COMPUTER if self.computer else self._inputs(intent))
            if feeling:
                self._feeling.follow(bench.sim, bench.setup)
        if feeling:
            self.input.feed_back(0, self._feeling.now, self._session.forces)

    def _inputs(self, intent: Intent) -> Inputs:
        sideslip, manual = float(self.bench.history["sideslip"][-1]), self._gear is not None
        controls = self._hands.controls(
            intent, sideslip, FRAME, manual=manual, speed=float(self.bench.history["speed"][-1])
        )
        return {**controls, "driver": "manual", "gear": self._gear if manual else "auto"}

    def _status(self) -> str:
        bench, key = self.bench, self.input.labels(0)["throttle"]
        if self._showing_paths:
            camera = self.input.labels(0)["camera"]
            other = "see it all" if self.what_if.following else "follow the copies"
            return f"{camera}: {other}     {key}: drive it again"
        if bench.cursor is not None:
            back = (len(bench.history) - 1 - bench.cursor) * FRAME
            return f"{f'{back:.1f} s back' if back else 'Paused'}.   {key}: drive on from here"
        if bench.loop or self.computer:
            return f"{'Looping' if bench.loop else 'The computer drives'}.   {key}: take over"
        idle = bench.history.moments[0].frame == 0 and abs(bench.history["speed"]).max() < 1
        return f"{key}: drive     G: let the computer drive     B: rewind" if idle else ""

    # ---- Panels ----

    def _timeline(self) -> None:
        bench, wide = self.bench, 4.6 * imgui.get_font_size()
        if imgui.button(("Pause" if bench.cursor is None else "Go on") + "###Pause", (wide, 0)):
            self._toggle_hold()
        imgui.same_line()
        imgui.set_next_item_width(max(imgui.get_content_region_avail().x - 19 * imgui.get_font_size(), wide))
        last = len(bench.history) - 1
        behind = (bench.shown - last) * FRAME
        label = f"{behind:.1f} s" if behind < 0 else f"drag to rewind up to {last * FRAME:.0f} s"
        moved, index = imgui.slider_int(
            "##rewind", bench.shown, 0, max(last, 1), label, imgui.SliderFlags_.no_input
        )
        if moved:
            bench.hold(index)
        imgui.same_line()
        self.computer = imgui.checkbox("Computer", self.computer)[1]
        imgui.same_line()
        loop = imgui.checkbox("Loop", bench.loop is not None)[0]
        imgui.set_item_tooltip("The computer drives from where you rewound to, or else the last ten seconds")
        imgui.same_line()
        if imgui.button("Restart", (-imgui.FLT_MIN, 0)):
            bench.restart()
        if loop:
            self._toggle_loop()

    def _setup(self) -> None:
        under = self.bench.history.moments[self.bench.shown].poses[0].surface[0, 0]
        self.panel.frame(list(SURFACES)[max(int(under), 0)])

    def _ask_what_if(self, key: str) -> None:
        self.what_if.choose(key)
        self._wanted_tab = "What if"

    def _tabs(self) -> bool:
        """Gives whether the telemetry is to be exported. In a narrow window the tabs are smaller."""
        style, export = imgui.get_style(), False
        room = min(imgui.get_content_region_avail().x / (48 * imgui.get_font_size()), 1)
        imgui.push_font(None, style.font_size_base * max(room**0.6, 0.7))
        imgui.push_style_var_x(imgui.StyleVar_.frame_padding, style.frame_padding.x * room**3)
        imgui.push_style_var_x(imgui.StyleVar_.item_inner_spacing, style.item_inner_spacing.x * room)
        if imgui.begin_tab_bar("plots", imgui.TabBarFlags_.fitting_policy_shrink):
            for tab in ("Log",) * bool(self.bench.log) + TABS:
                if imgui.begin_tab_item(
                    tab, None, imgui.TabItemFlags_.set_selected * (tab == self._wanted_tab)
                )[0]:
                    self.tab = tab
                    imgui.end_tab_item()
            export, self._wanted_tab = imgui.tab_item_button("Export CSV", imgui.TabItemFlags_.trailing), ""
            axis = "By distance" if self.by_distance else "By time"
            self.by_distance ^= imgui.tab_item_button(f"{axis}###axis", imgui.TabItemFlags_.trailing)
            imgui.end_tab_bar()
        imgui.pop_style_var(2)
        imgui.pop_font()
        return export

    def _plots(self) -> None:
        bench, export = self.bench, self._tabs()
        if self.tab == "Driving":
            telemetry.driving(bench, self.by_distance)
        elif self.tab == "Log":
            telemetry.against_log(bench, self.by_distance)
        elif self.tab == "Body":
            telemetry.body(bench, self.by_distance)
        elif self.tab in ("Wheels", "Dampers"):
            if not (derived := self.panel.curves.derived(bench.history.moments[bench.shown].setup)):
                imgui.text_disabled("This kind of car has no wheels of its own to measure.")
            elif self.tab == "Wheels":
                telemetry.wheels(bench, derived, self.by_distance)
            else:
                telemetry.dampers(bench)
        elif self.tab == "Limits":
            self.limits.frame()
        elif self.tab == "What if":
            self.what_if.frame()
        elif self.tab == "A against B":
            self._compare.frame(self._session.window.dropped)
        else:
            self._keys()
        if export:
            bench.export(path := free_name(f"{self.draft.path.stem}_telemetry", ".csv"))
            self._session.remarks.append(f"Wrote {path}")

    def _keys(self) -> None:
        keys = {action: keyboard.label(place) for action, place in self.input.places[0].items()}
        rows = {", ".join(keys[action] for action in ("throttle", "left", "brake", "right")): "drive"}
        rows |= {keys["handbrake"]: "handbrake", keys["recover"]: "back to the road"}
        rows |= {keys["camera"]: "camera", "F5": "restart"} | {k.upper(): v for k, v in _SHORTCUTS.items()}
        rows |= {"Ctrl+Z": "undo", "Ctrl+Y": "redo", "Ctrl+S": "save", "Drag, when paused": "look round"}
        if imgui.begin_table("keys", 6, imgui.TableFlags_.sizing_stretch_prop):
            for key, meaning in rows.items():
                for text, show in ((key, imgui.text_unformatted), (meaning, imgui.text_disabled)):
                    imgui.table_next_column()
                    show(text)
            imgui.end_table()
