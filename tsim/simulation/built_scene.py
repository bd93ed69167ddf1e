"""`sim.scene`."""

from typing import Any, NoReturn

from tsim.errors import InputError
from tsim.simulation.scene import Scene


class BuiltScene(Scene):
    """A copy that refuses every change, since no simulation could follow one."""

    def __init__(self, scene: Scene) -> None:
        vars(self).update({name: list(it) if type(it) is list else it for name, it in vars(scene).items()})

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            "sim.scene cannot change: change the scene that it was built from, and build that again. "
            "For bodies that come and go, add them with active=False and use sim.bodies.set"
        )


for _name in dir(Scene):
    if _name.startswith(("add_", "set_", "attach")):
        setattr(BuiltScene, _name, BuiltScene._refuse)
