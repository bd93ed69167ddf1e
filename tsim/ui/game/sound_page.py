"""The page of volumes."""

from imgui_bundle import imgui

from tsim.ui.session import Session
from tsim.ui.window.picture import Picture
from tsim.ui.window.widgets import card, field, main_button, pressed


def share_slider(session: Session, label: str, key: str, value: float, most: float = 1.0) -> None:
    """For a setting that is shown in percent. It is saved when the slider is let go."""
    clamped = imgui.SliderFlags_.always_clamp
    _, percent = imgui.slider_int(field(label), round(100 * value), 0, round(100 * most), "%d%%", clamped)
    if imgui.is_item_edited():
        session.settings = session.settings.replace({key: percent / 100})
    if imgui.is_item_deactivated_after_edit():
        session.keep(session.settings)


class SoundPage:
    def __init__(self, session: Session) -> None:
        self._session = session

    def frame(self, picture: Picture) -> bool:
        """Gives whether the page is still open."""
        session = self._session
        session.window.let_keys_navigate(True)
        with card(picture, "sound", "Sound", 380):
            for name, value in session.settings.volume:
                share_slider(session, name.capitalize(), f"volume.{name}", value)
            if not session.speaker.on:
                imgui.text_disabled("The sound is muted, or has no device.")
            done = main_button("Done")
        return not (done or pressed(imgui.Key.escape))
