"""SDL's own virtual devices, which the game finds as it would real ones."""

import ctypes

from tsim.io.sdl import sdl2
from tsim.ui.window.joysticks import Joystick, joysticks

_RUMBLE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_uint16, ctypes.c_uint16)
devices, forces = {}, []


class Virtual:
    def __init__(self, name, axes=3, buttons=8, pad=False):
        joysticks.poll()
        self.rumbles, devices[name] = [], self
        self._description = description = sdl2.SDL_VirtualJoystickDesc()
        description.version, description.name = sdl2.SDL_VIRTUAL_JOYSTICK_DESC_VERSION, name.encode()
        description.type = sdl2.SDL_JOYSTICK_TYPE_GAMECONTROLLER if pad else sdl2.SDL_JOYSTICK_TYPE_WHEEL
        description.naxes, description.nbuttons, description.nhats = (6, 15, 0) if pad else (axes, buttons, 1)
        self._hear = _RUMBLE(lambda _, *motors: self.rumbles.append(motors) or 0)
        description.Rumble = ctypes.cast(self._hear, type(description.Rumble))
        self._stick = sdl2.SDL_JoystickOpen(sdl2.SDL_JoystickAttachVirtualEx(description))
        assert self._stick, sdl2.SDL_GetError()

    def axis(self, number, value):
        sdl2.SDL_JoystickSetVirtualAxis(self._stick, number, round(value * 32767))

    def button(self, number, down):
        sdl2.SDL_JoystickSetVirtualButton(self._stick, number, down)

    def hat(self, bits):
        sdl2.SDL_JoystickSetVirtualHat(self._stick, 0, bits)

    def unplug(self):
        ids = [sdl2.SDL_JoystickGetDeviceInstanceID(at) for at in range(sdl2.SDL_NumJoysticks())]
        if self._stick:
            sdl2.SDL_JoystickDetachVirtual(ids.index(sdl2.SDL_JoystickInstanceID(self._stick)))
            sdl2.SDL_JoystickClose(self._stick)
        self._stick = None


def watch_forces():
    """A virtual device has no motor, so a force is seen only as far as the call."""
    push = Joystick.push
    Joystick.push = lambda self, force: (forces.append(force), push(self, force))
