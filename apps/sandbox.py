"""`tsim sandbox`: a scene in a window, to watch and to disturb."""

from typing import Annotated

from typer import Argument

from tsim.apps import options


def sandbox(
    scene: Annotated[str, Argument(help="A preset, or a .toml file.")] = "pyramid",
    device: options.Device = "auto",
    seed: options.Seed = 0,
    renderer: options.Renderer = "auto",
    frames: options.Frames = None,
    screenshot: options.Screenshot = None,
) -> None:
    """Play with a scene: drag and throw its bodies, shoot at it, pause it, change gravity and materials.

    The panel lists the other scenes and the keys. F5 reads the file again, so it can be edited meanwhile.

    Example: tsim sandbox dominoes
    """
    from tsim.compute.runtime import device as devices
    from tsim.scene.scene_file import load_scene
    from tsim.simulation.simulation import Scene
    from tsim.ui.window.opening import check_renderer, open_window

    check_renderer(renderer)
    file = load_scene(scene, Scene)
    options.notes.print(f"Simulating on {devices.start(device)}")
    with open_window("tsim sandbox", renderer=renderer, frames=frames, screenshot=screenshot) as window:
        from tsim.ui.sandbox_screen import Choices, SandboxScreen
        from tsim.ui.session import Session

        session = Session(window)
        session.run(lambda: SandboxScreen(session, scene, Choices(device, seed), file))
