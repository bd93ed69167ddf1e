"""The part of a window that shows the world, for one frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from imgui_bundle import imgui

from tsim.game.clock import Governor
from tsim.render.camera import Orbit, View
from tsim.render.poses import Poses
from tsim.render.renderer import Renderer
from tsim.ui.window.display_target import DisplayTarget
from tsim.ui.window.theme import Fonts

Point = tuple[float, float]


class Host(Protocol):
    """What a picture needs of its window."""

    governor: Governor
    display_target: DisplayTarget
    fonts: Fonts
    scale: float
    closing: bool

    @property
    def minimised(self) -> bool: ...


@dataclass(frozen=True)
class Picture:
    window: Host
    corner: Point
    """The top left, in ImGui's pixels."""
    size: Point
    hovered: bool
    """Whether the mouse is over it, and over no panel or menu."""

    @property
    def aspect(self) -> float:
        return self.size[0] / self.size[1]

    @property
    def mouse(self) -> Point:
        """The mouse's place as shares of the picture, for `View.ray`."""
        place = imgui.get_mouse_pos()
        return (place.x - self.corner[0]) / self.size[0], (place.y - self.corner[1]) / self.size[1]

    def area(self, rect: Sequence[float]) -> tuple[float, float, float, float]:
        """A view's left, top, width and height in ImGui's pixels."""
        (x, y), (width, height) = self.corner, self.size
        return x + rect[0] * width, y + rect[1] * height, rect[2] * width, rect[3] * height

    def draw(
        self,
        renderer: Renderer,
        poses: Poses,
        views: Sequence[View],
        ghosts: Sequence[tuple[int, int, Poses]] = (),
    ) -> None:
        """Draw the views, as finely as the machine can keep up with."""
        window, governor = self.window, self.window.governor
        renderer.detail = governor.detail
        vertices = renderer.draw(poses, views, self.aspect, ghosts)
        if not window.minimised:
            density = imgui.get_io().display_framebuffer_scale.x
            whole = self.size[0] * density, self.size[1] * density
            pixels = window.display_target.pixels_for(whole, governor.scale, at_once=window.closing)
            window.display_target.present(vertices, renderer.palette.haze, pixels, governor.smooth)
            self._show(1, 1)

    def draw_again(self) -> None:
        """The last picture, if there is one, cut to this one's shape. It takes no kernel."""
        if (display_target := self.window.display_target).texture is not None:
            wider = self.aspect * display_target.size[1] / display_target.size[0]
            self._show(min(wider, 1), min(1 / wider, 1))

    def _show(self, across: float, down: float) -> None:
        """These shares of the texture, about its middle."""
        (x, y), (width, height) = self.corner, self.size
        part = (0.5 - across / 2, 0.5 + down / 2), (0.5 + across / 2, 0.5 - down / 2)
        texture = imgui.ImTextureRef(self.window.display_target.texture or 0)
        imgui.get_window_draw_list().add_image(texture, (x, y), (x + width, y + height), *part)

    def steer(self, orbit: Orbit, turn_with: int = imgui.MouseButton_.left) -> None:
        """Let the mouse move an orbit camera: one button turns it, the others pan, and the wheel zooms."""
        io = imgui.get_io()
        if not self.hovered:
            return
        drag = io.mouse_delta.x / self.size[1], io.mouse_delta.y / self.size[1]
        if imgui.is_mouse_down(turn_with):
            (orbit.pan if io.key_shift else orbit.turn)(*drag)
        elif imgui.is_mouse_down(imgui.MouseButton_.middle) or imgui.is_mouse_down(imgui.MouseButton_.right):
            orbit.pan(*drag)
        orbit.zoom(io.mouse_wheel)
