"""The public surface, a line for each promise. `python tests/surface.py` writes promises/surface.txt anew."""

import inspect
import re
from pathlib import Path

from commands import every_command
from rigs import short_log

import tsim
from tsim.gym.environments import RallyEnv, RallyVectorEnv
from tsim.gym.options import Options
from tsim.gym.racing import RaceEnv
from tsim.io import presets
from tsim.scene.description import _OPTIONS

LIST = Path(__file__).parent / "promises" / "surface.txt"
_PROTOCOLS = ("__len__", "__getitem__", "__iter__", "__enter__", "__exit__")


def objects():
    """One of each kind that a user can get hold of, so that attributes set at run time show too."""
    stage, setup = tsim.Stage.plane(), tsim.CarSetup.load("rally_awd")
    scene = tsim.Scene(stage)
    scene.add_car(setup)
    scene.add_box((1, 1, 1), (9, 0, 1))
    sim = scene.build()
    return {
        "CarSetup": setup,
        "Tyre": tsim.Tyre._of({}, "tyre"),
        "Log": short_log(),
        "Material": tsim.Material(),
        "Stage": stage,
        "Stage.road()": stage.road(0),
        "Scene": scene,
        "Scene.cars[]": scene.cars[0],
        "Scene.bodies[]": scene.bodies[0],
        "Simulation": sim,
        "Simulation.cars": sim.cars,
        "Simulation.bodies": sim.bodies,
        "Simulation.joints": sim.joints,
        "Simulation.particles": sim.particles,
        "Simulation.contacts()": sim.contacts(),
        "Simulation.raycast()": sim.raycast((0, 0, 9), (0, 0, -1)),
        "Simulation.record()": sim.record(),
        "Snapshot": sim.snapshot(),
        "Viewer": tsim.Viewer(sim, show=False),
    }


def parameters(name, function):
    """A number is the place of one that may be given without its name."""
    listed = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, each in enumerate(listed):
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            default = "" if each.default is each.empty else f"={each.default!r}"
            yield f"{name}({f'{place}: ' * (each.kind != each.KEYWORD_ONLY)}{each.name}{default})"


def members(path, thing):
    if isinstance(thing, tuple):
        yield from (f"{path}.{name} [{place}]" for place, name in enumerate(thing._fields))
        return
    for name in dir(thing):
        declared = getattr(type(thing), name, None)
        if name in _PROTOCOLS:
            yield f"{path}.{name}"
        elif name.startswith("_"):
            continue
        elif inspect.isroutine(declared) and callable(declared):
            yield f"{path}.{name}()"
            yield from parameters(f"{path}.{name}", getattr(thing, name))
        else:
            yield f"{path}.{name}" + " (can be set)" * bool(getattr(declared, "fset", None))


def library():
    yield from (f"tsim.{name}" for name in dir(tsim))
    for error in (tsim.DeviceError, tsim.InputError):
        yield from (f"tsim.{error.__name__} is a {base.__name__}" for base in error.__bases__)
    for kind in (tsim.Material, tsim.Scene, tsim.Viewer):
        yield from parameters(kind.__name__, kind)
    for function in (tsim.record_replay, *(getattr(tsim.gym, name) for name in tsim.gym.__all__)):
        yield from parameters(function.__name__, function)
    yield from parameters("race_env", RaceEnv)
    for path, thing in objects().items():
        yield from members(path, thing)
    yield from (f"Scene.add_box and its kin({name}={value!r})" for name, value in _OPTIONS.items())
    yield from parameters("gymnasium.make", RallyEnv)
    yield from parameters("gymnasium.make_vec", RallyVectorEnv)
    yield from (
        f"gymnasium.make({name}={value!r})" for name, value in Options.__init__.__kwdefaults__.items()
    )


def command_line():
    for path, command in every_command().items():
        yield path
        for place, each in enumerate(command.params):
            words = "/".join(each.opts) if each.opts[0].startswith("-") else f"{place}: {each.name.upper()}"
            default = "" if each.default is None else f"={getattr(each.default, 'value', each.default)}"
            yield f"{path} {words}{default}" + " (repeats)" * each.multiple + " (required)" * each.required


def names():
    for kind in ("car", "stage", "scene"):
        yield from (f"{kind} preset {name}" for name in presets.names(kind))
    sources = (path.read_text(encoding="utf-8") for path in Path(tsim.__file__).parent.rglob("*.py"))
    yield from (f"variable {name}" for text in sources for name in re.findall(r'"(TSIM_\w+)"', text))


def surface():
    return sorted({*library(), *command_line(), *names()})


if __name__ == "__main__":
    LIST.write_text("\n".join(surface()) + "\n", encoding="utf-8")
