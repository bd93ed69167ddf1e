"""The presenters as a window uses them: each turns the triangle list into an OpenGL texture.

One draws the list with OpenGL itself. The other has GGUI draw it, and uploads the pixels. The same pass then
smooths the edges of both. All of it needs a current OpenGL 3.3 context.
"""

import ctypes

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL

from tsim.render.meshes.mesh import Colour
from tsim.render.presenters import ggui
from tsim.render.triangles.canvas import VERTEX_COLOUR, VERTEX_FLOATS

Size = tuple[int, int]

_LIST_VERTEX = """
layout(location = 0) in vec3 place;
layout(location = 1) in vec4 colour;
out vec4 shade;
void main() { shade = colour; gl_Position = vec4(place.xy, -2.0 * place.z - 1.0, 1.0); }
"""
_LIST_FRAGMENT = "in vec4 shade; out vec4 pixel; void main() { pixel = shade; }"
_COVER_VERTEX = """
uniform bool transposed;
out vec2 at;
void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0;
    at = transposed ? corner.yx : corner;
    gl_Position = vec4(corner * 2.0 - 1.0, 0.0, 1.0);
}
"""
_COPY_FRAGMENT = """
uniform sampler2D picture;
in vec2 at; out vec4 pixel;
void main() { pixel = vec4(texture(picture, at).rgb, 1.0); }
"""
# Blur along the edge that runs through a pixel, in the manner of Lottes's FXAA. The longer blur is kept
# unless it has reached a colour from outside the neighbourhood.
_SMOOTH_FRAGMENT = """
uniform sampler2D picture;
in vec2 at; out vec4 pixel;
vec3 near(vec2 pixels) { return textureLod(picture, at + pixels / vec2(textureSize(picture, 0)), 0.0).rgb; }
float luma(vec3 colour) { return dot(colour, vec3(0.3, 0.59, 0.11)); }
void main() {
    vec3 own = near(vec2(0));
    vec4 ring = vec4(luma(near(vec2(-.5, -.5))), luma(near(vec2(.5, -.5))),
                     luma(near(vec2(-.5, .5))), luma(near(vec2(.5, .5))));
    float low = min(luma(own), min(min(ring.x, ring.y), min(ring.z, ring.w)));
    float high = max(luma(own), max(max(ring.x, ring.y), max(ring.z, ring.w)));
    vec2 edge = vec2(ring.z + ring.w - ring.x - ring.y, ring.x + ring.z - ring.y - ring.w);
    edge /= length(edge) + 1e-5;
    vec2 stride = clamp(edge / (6.0 * min(abs(edge.x), abs(edge.y)) + 1e-3), -2.0, 2.0);
    vec3 brief = (near(0.5 * edge) + near(-0.5 * edge)) / 2.0;
    vec3 wide = brief / 2.0 + (near(1.5 * stride) + near(-1.5 * stride)) / 4.0;
    vec3 smoothed = luma(wide) < low || luma(wide) > high ? brief : wide;
    pixel = vec4(high - low < 0.03 ? own : smoothed, 1.0);
}
"""


def _program(vertex: str, fragment: str) -> int:
    program = GL.glCreateProgram()
    for kind, source in ((GL.GL_VERTEX_SHADER, vertex), (GL.GL_FRAGMENT_SHADER, fragment)):
        shader = GL.glCreateShader(kind)
        GL.glShaderSource(shader, "#version 330 core\n" + source)
        GL.glCompileShader(shader)
        GL.glAttachShader(program, shader)
    GL.glLinkProgram(program)
    return program


class _Target:
    """A texture that can be drawn into, which takes the size that it is asked for."""

    def __init__(self, depth: bool) -> None:
        self.texture, self._frame = int(GL.glGenTextures(1)), GL.glGenFramebuffers(1)
        self._depth = GL.glGenRenderbuffers(1) if depth else None
        self.size = (0, 0)

    def bind(self, size: Size) -> None:
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self._frame)
        GL.glViewport(0, 0, *size)
        if size == self.size:
            return
        self.size = size
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, *size, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, None)
        for name in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, name, GL.GL_LINEAR)
        for name in (GL.GL_TEXTURE_WRAP_S, GL.GL_TEXTURE_WRAP_T):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, name, GL.GL_CLAMP_TO_EDGE)
        GL.glFramebufferTexture2D(
            GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, GL.GL_TEXTURE_2D, self.texture, 0
        )
        if self._depth is not None:
            GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, self._depth)
            GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, GL.GL_DEPTH_COMPONENT32F, *size)
            GL.glFramebufferRenderbuffer(
                GL.GL_FRAMEBUFFER, GL.GL_DEPTH_ATTACHMENT, GL.GL_RENDERBUFFER, self._depth
            )


def read_pixels(size: Size) -> NDArray[np.uint8]:
    """The bound framebuffer, as (height, width, 3) bytes from the top left."""
    data = GL.glReadPixels(0, 0, *size, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
    return np.frombuffer(data, np.uint8).reshape(size[1], size[0], 4)[::-1, :, :3].copy()


class Presenter:
    most_pixels: int
    """A larger picture is drawn this large and scaled up."""
    _transposed = False

    def __init__(self) -> None:
        self._drawn, self._shown = _Target(depth=not self._transposed), _Target(depth=False)
        self._passes = [_program(_COVER_VERTEX, fragment) for fragment in (_COPY_FRAGMENT, _SMOOTH_FRAGMENT)]
        self._no_vertices = GL.glGenVertexArrays(1)

    def _draw(self, vertices: NDArray[np.float32], size: Size, background: Colour) -> None:
        """Leave the picture in `_drawn`."""
        raise NotImplementedError

    def present(
        self, vertices: NDArray[np.float32], size: Size, background: Colour, smooth: bool = True
    ) -> int:
        """Draw the list. Gives the texture that holds the picture, whose first row is the lowest."""
        self._draw(vertices, size, background)
        self._shown.bind(size)
        GL.glUseProgram(self._passes[smooth])
        GL.glUniform1i(GL.glGetUniformLocation(self._passes[smooth], "transposed"), self._transposed)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._drawn.texture)
        GL.glBindVertexArray(self._no_vertices)
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, 0)
        return self._shown.texture

    def image(self) -> NDArray[np.uint8]:
        """The last picture, as (height, width, 3) bytes from the top left."""
        self._shown.bind(self._shown.size)
        pixels = read_pixels(self._shown.size)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, 0)
        return pixels


class GguiPresenter(Presenter):
    most_pixels = 1920 * 1080  # Its pixels come back through the CPU, at a cost that soars beyond this.
    _transposed = True

    def _draw(self, vertices: NDArray[np.float32], size: Size, background: Colour) -> None:
        pixels = ggui.draw(vertices, size, background)
        self._drawn.bind(size[::-1])
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._drawn.texture)
        GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, 0, 0, *size[::-1], GL.GL_RGBA, GL.GL_FLOAT, pixels)  # type: ignore[arg-type, unused-ignore]


class GlPresenter(Presenter):
    most_pixels = 3840 * 2160

    def __init__(self) -> None:
        super().__init__()
        self._program = _program(_LIST_VERTEX, _LIST_FRAGMENT)
        self._layout, self._vertices = GL.glGenVertexArrays(1), GL.glGenBuffers(1)
        self._room = 0
        GL.glBindVertexArray(self._layout)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self._vertices)
        for location, (count, first) in enumerate([(3, 0), (4, VERTEX_COLOUR)]):
            GL.glEnableVertexAttribArray(location)
            GL.glVertexAttribPointer(
                location, count, GL.GL_FLOAT, False, 4 * VERTEX_FLOATS, ctypes.c_void_p(4 * first)
            )

    def _draw(self, vertices: NDArray[np.float32], size: Size, background: Colour) -> None:
        self._drawn.bind(size)
        GL.glClearColor(*background, 1)
        GL.glClearDepth(0)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(GL.GL_GREATER)
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA)
        GL.glUseProgram(self._program)
        GL.glBindVertexArray(self._layout)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self._vertices)
        # A new buffer for each picture would leave tens of MB of gaps in the heap of Mesa's software driver.
        if vertices.nbytes > self._room:
            self._room = vertices.nbytes * 3 // 2
            GL.glBufferData(GL.GL_ARRAY_BUFFER, self._room, None, GL.GL_DYNAMIC_DRAW)
        GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, vertices.nbytes, vertices)
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, len(vertices))
        GL.glDisable(GL.GL_DEPTH_TEST)
        GL.glDisable(GL.GL_BLEND)
