"""A desktop for tests of windows: Xvfb, a window manager, and real key presses and clicks from xdotool."""

import json
import math
import os
import select
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

PROGRAMS = ("Xvfb", "openbox", "xdotool", "setxkbmap")
SCREEN = (880, 560)
PATIENCE = 240
"""s. Nothing waits this long unless it has failed, or is compiling on a busy machine."""


def missing_programs():
    return [name for name in PROGRAMS if not shutil.which(name)]


@contextmanager
def running(*command, **keywords):
    with subprocess.Popen(command, **keywords) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def desktop(size=SCREEN):
    """Gives the display's name."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = [
        "Xvfb",
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-noreset",
        "-screen",
        "0",
        "{}x{}x24".format(*size),
    ]
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        xvfb = stack.enter_context(running(*server, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
        display = f":{int(xvfb.stdout.readline())}"
        environment = {"PATH": os.environ["PATH"], "DISPLAY": display, "HOME": home}
        stack.enter_context(running("openbox", env=environment, **quiet))
        deadline = time.monotonic() + PATIENCE
        while subprocess.run(["xdotool", "get_num_desktops"], env=environment, **quiet).returncode:
            assert time.monotonic() < deadline, "the window manager did not start"
        yield display


class App:
    """The `tsim` command, or a script, in a window. See probe.py for what a question can use."""

    def __init__(self, display, *arguments, **variables):
        self._environment = os.environ | {"DISPLAY": display} | variables
        reading, writing = os.pipe()
        self._answers, self._log = os.fdopen(reading), tempfile.TemporaryFile("w+")  # noqa: SIM115
        command = [
            sys.executable,
            str(Path(__file__).with_name("probe.py")),
            str(writing),
            *map(str, arguments),
        ]
        streams = {"stdin": subprocess.PIPE, "stdout": self._log, "stderr": self._log}
        self.process = subprocess.Popen(
            command, env=self._environment, pass_fds=[writing], text=True, **streams
        )
        os.close(writing)
        self._held = set()

    def __enter__(self):
        try:
            self.until("glfw.get_window_attrib(window._handle, glfw.FOCUSED)")
        except BaseException:
            self.__exit__()
            raise
        self.id = self.xdotool("getactivewindow")
        return self

    def __exit__(self, *_):
        self.release(*self._held)
        self.process.kill()
        self.process.communicate()
        self._answers.close()
        self._log.close()

    @property
    def output(self):
        self._log.seek(0)
        return self._log.read()

    def exit_code(self):
        return self.process.wait(PATIENCE)

    def _reply(self, expression):
        print(expression, file=self.process.stdin, flush=True)
        line = self._answers.readline() if select.select([self._answers], [], [], PATIENCE)[0] else ""
        assert line, f"no answer to {expression}:\n{self.output}"
        return json.loads(line)

    def ask(self, expression):
        """Its value at the end of a frame."""
        reply = self._reply(expression)
        assert "error" not in reply, f"{expression}: {reply['error']}"
        return reply["value"]

    def until(self, expression, patience=PATIENCE / 4):
        """Wait for the first frame in which it is true."""
        reply, deadline = self._reply(expression), time.monotonic() + patience
        while not reply.get("value"):
            assert time.monotonic() < deadline, f"{expression} stayed {reply}:\n{self.output}"
            reply = self._reply(expression)
        return reply["value"]

    def frames(self, count=2):
        self.until(f"frame >= {self.ask('frame') + count}")

    def xdotool(self, *arguments):
        command = ["xdotool", *map(str, arguments)]
        return subprocess.check_output(command, env=self._environment, text=True, timeout=PATIENCE).strip()

    def hold(self, *keys):
        self._held |= set(keys)
        self.xdotool("keydown", *keys)

    def release(self, *keys):
        self._held -= set(keys)
        if keys:
            self.xdotool("keyup", *keys)

    def press(self, *keys):
        for key in keys:
            self.xdotool("key", key)
            self.frames(1)

    def point_at(self, label, across=0.5):
        """Move the mouse to a share of the way across a widget."""
        self.until(f"{label!r} in widgets")
        self.frames(1)  # A menu finds its size in its first frame.
        # A window that was just restored or resized may still be on its way, so see that the pointer arrived.
        for _ in range(50):
            left, top, right, bottom = self.ask(f"widgets[{label!r}]")
            x, y, height = self.ask("[*glfw.get_window_pos(window._handle), imgui.get_io().display_size.y]")
            assert 0 < (top + bottom) / 2 < height, f"{label} is scrolled out of sight"
            aim = round(left + across * (right - left)), round((top + bottom) / 2)
            self.xdotool("mousemove", x + aim[0], y + aim[1])
            self.frames(1)
            pointer, now = self.ask(f"[list(imgui.get_io().mouse_pos), widgets[{label!r}]]")
            if math.dist(pointer, aim) < 2 and now == [left, top, right, bottom]:
                return
            time.sleep(0.05)
        raise AssertionError(f"the pointer never reached {label}")

    def _push(self, label, across):
        """A window manager holds back a click while it settles the focus, so see that this one arrived."""
        self.point_at(label, across)
        self.xdotool("mousedown", 1)
        self.until("imgui.is_mouse_down(0)")

    def click(self, label, across=0.5):
        self._push(label, across)
        self._let_go()

    def click_to_quit(self, label):
        self._push(label, 0.5)
        assert self.ask("imgui.is_any_item_active()"), f"the button went down beside {label}"
        self.xdotool("mouseup", 1)

    def _let_go(self):
        self.xdotool("mouseup", 1)
        self.until("not imgui.is_mouse_down(0)")

    def drag(self, label, start, end):
        self._push(label, start)
        self.point_at(label, end)
        self._let_go()
