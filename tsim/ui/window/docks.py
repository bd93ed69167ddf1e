"""Where a window's panels go, around its picture."""

from imgui_bundle import imgui

PICTURE = "##picture"
_SIDES = {"strip": (imgui.Dir.down, 50), "right": (imgui.Dir.right, 340), "bottom": (imgui.Dir.down, 230)}
"""Each side that a panel can take, and its size in pixels at the usual density."""


class Docks:
    def __init__(self) -> None:
        self.sides: dict[str, str] = {}
        """Of each panel, by its title."""
        self._layout: tuple | None = None

    def lay_out(self, scale: float) -> None:
        """At the start of each of ImGui's frames."""
        while self._colour_batches(scale):
            # Windows take their places a frame after they are given them: let that frame pass unseen.
            for title in (*self.sides, PICTURE):
                imgui.begin(title, None, imgui.WindowFlags_.no_focus_on_appearing)
                imgui.end()
            imgui.end_frame()
            imgui.new_frame()

    def _colour_batches(self, scale: float) -> bool:
        """Make the dock space. Gives whether its panels have just been arranged anew."""
        root = imgui.dock_space_over_viewport(0, None, imgui.DockNodeFlags_.auto_hide_tab_bar)
        layout, size = (*self.sides.items(), scale), imgui.get_io().display_size
        if layout == self._layout or min(size.x, size.y) < 1:
            return False
        self._layout, rest, builder = layout, root, imgui.internal
        builder.dock_builder_remove_node_child_nodes(root)
        builder.dock_builder_set_node_size(root, size)
        for side, (direction, pixels) in _SIDES.items():
            share = min(pixels * scale / (size.x if direction == imgui.Dir.right else size.y), 0.4)
            if titles := [title for title, place in self.sides.items() if place == side]:
                split = builder.dock_builder_split_node(rest, direction, share)
                rest = split.id_at_opposite_dir
                for title in titles:
                    builder.dock_builder_dock_window(title, split.id_at_dir)
        builder.dock_builder_dock_window(PICTURE, rest)
        builder.dock_builder_finish(root)
        return True
