"""Scene files, loaded and built as the sandbox does."""

import tsim
from tsim.scene import scene_file


def load_scene(name_or_path):
    return scene_file.load_scene(name_or_path, tsim.Scene)


def build(file, **options):
    return file.scene.build(**file.options | options)
