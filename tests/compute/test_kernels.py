from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.spatial.transform import Rotation

from tsim.compute.lanes.arithmetic import Lanes, atan2, floor, select, sin_cos, whole
from tsim.compute.lanes.flow import Variable, any_lane, gather, loop, parallel, scatter, spread, when
from tsim.compute.lanes.picking import Best
from tsim.compute.lanes.tables import Index, Many, Record, Table
from tsim.compute.lanes.vectors import Quat, Symmetric, Vec3, cross, stack, unit, unstack
from tsim.compute.runtime.buffers import Buffer
from tsim.compute.runtime.kernels import Bundle, func, kernel, lane_kernel
from tsim.compute.taichi import ti


class Thing(Record):
    a: Vec3
    b: Vec3
    other: Index
    out: Annotated[Many[Lanes], 4]


@dataclass
class Things(Bundle):
    table: Table[Thing]
    groups: int
    gain: float = 2.0


def things(device, count=48):
    random = np.random.default_rng(0)
    table = Table(Thing, count)
    host = table.host()
    host.a, host.b = map(unstack, random.uniform(-1.5, 1.5, (2, count, 3)))
    host.other = random.permutation(count)
    return Things(table, count // device.width), host


def formula(a, b, gain):
    return select((a.x > 0) & (b.y < 0.5), unit(cross(a, b)) * gain, -a + b * abs(a.z))


def test_one_function_serves_lanes_and_the_host(running_device):
    @lane_kernel
    def run(given):
        for group in parallel(0, given.groups):
            thing = given.table.group(group)
            thing.out[0], thing.out[1] = sin_cos(thing.a.x)
            thing.out[2] = atan2(thing.a.y, thing.a.x)
            thing.b = formula(thing.a, thing.b, given.gain)

    given, host = things(running_device)
    expected = formula(host.a, host.b, 2.0)
    run(given)
    np.testing.assert_allclose(stack(host.b), stack(expected), atol=1e-5)
    np.testing.assert_allclose(host.out[0], np.sin(host.a.x), atol=4e-6)
    np.testing.assert_allclose(host.out[1], np.cos(host.a.x), atol=4e-6)
    np.testing.assert_allclose(host.out[2], np.arctan2(host.a.y, host.a.x), atol=2e-4)


def test_gather_scatter_loop_and_branch(running_device):
    @lane_kernel
    def run(given):
        def put(other, value):
            given.table.item(whole(other)).out[0] = value

        for group in parallel(0, given.groups):
            thing = given.table.group(group)
            thing.b = gather(lambda other: given.table.item(whole(other)).a, thing.other)
            scatter(put, thing.other, thing.a.x)
            power = Variable(thing.a.y)
            for _ in loop(0, 2):
                power.value *= thing.a.y
            thing.out[1] = power.value
            with when(any_lane(thing.other == 7)):
                thing.out[2] = 1

    given, host = things(running_device)
    run(given)
    np.testing.assert_array_equal(stack(host.b), stack(host.a)[host.other])
    np.testing.assert_array_equal(host.out[0][host.other], host.a.x)
    np.testing.assert_allclose(host.out[1], host.a.y**3, rtol=1e-6)
    group = np.arange(48) // running_device.width
    np.testing.assert_array_equal(host.out[2], group == group[host.other == 7])


def test_a_func_sees_records_as_taichi_vectors(running_device):
    @kernel
    @func
    def run(given: Things, count: Buffer):
        spread(4)
        for i in range(48):
            thing = given.table[i]
            if thing.a.x > 0:
                thing.b = thing.a.cross(given.table[thing.other].a)
                thing.out[thing.other % 4] += given.gain
                count[0] += 1

    (given, host), count = things(running_device), Buffer(1, np.int32)
    a, b = stack(host.a), stack(host.b)
    run(given, count)
    np.testing.assert_allclose(
        stack(host.b), np.where(a[:, :1] > 0, np.cross(a, a[host.other]), b), atol=1e-6
    )
    assert count.read()[0] == (a[:, 0] > 0).sum() == sum(host.out).sum() / 2


def test_a_prepared_launch_follows_its_buffer_when_that_grows():
    @kernel
    def count_up(values):
        for i in parallel(0, values.shape[0]):
            values[i] = Lanes(values[i]) + i

    values = Buffer(3, np.int32)
    launch = count_up.bind(values)
    launch(), launch()
    assert values.read().tolist() == [0, 2, 4]
    values.allocate(5)
    launch()
    assert values.read().tolist() == [0, 1, 2, 3, 4]


def test_a_vector_rebound_after_a_branch_takes_its_new_value():
    """Taichi's `cfg_optimization` gets this wrong."""

    @kernel
    @func
    def run(out: Buffer):
        for i in range(2):
            v = ti.Vector([1.0, 2.0])
            if i > 0:
                v[i] = 5.0
            before = v
            v = ti.Vector([7.0, 8.0])
            out[i] = v[i] + before[1]

    out = Buffer(2)
    run(out)
    assert out.read().tolist() == [9, 13]


def test_rotations_agree_with_scipy():
    first, second = Rotation.random(2, random_state=1)
    q, v = Quat(*first.as_quat()), np.array([0.3, -0.2, 0.1])
    np.testing.assert_allclose(stack(q.axes().to_world(Vec3(*v))), first.apply(v))
    assert Rotation.from_quat(stack(q * Quat(*second.as_quat()))).approx_equal(first * second)
    assert Rotation.from_quat(stack(q.turned(Vec3(*v)))).approx_equal(Rotation.from_rotvec(v) * first, 1e-4)
    world = first.as_matrix() @ [[1, 4, 5], [4, 2, 6], [5, 6, 3]] @ first.as_matrix().T
    turned = q.axes().tensor_to_world(Symmetric(1, 2, 3, 4, 5, 6))
    np.testing.assert_allclose(stack(turned @ Vec3(*v)), world @ v)


def test_the_best_of_some_records_is_the_first_with_the_highest_score(running_device):
    @lane_kernel
    def run(given, spans, found):
        for row in parallel(0, spans.shape[0]):
            best = Best(-9.0, (-1.0, -1.0))
            for thing, number, real in given.table.abreast(Lanes(spans[row, 0]), Lanes(spans[row, 1])):
                best.consider(real, floor(thing.a.x * 2), (number, thing.other))
            found[row, 0], found[row, 1] = best.value

    given, host = things(running_device)
    spans = np.array([(first, count) for first in range(0, 48, 5) for count in range(49 - first)])
    found = Buffer((len(spans), 2))
    run(given, Buffer.of(spans), found)
    for (first, count), answer in zip(spans, found.read().tolist(), strict=True):
        best = np.floor(host.a.x * 2)[first : first + count].argmax() if count else -1
        assert answer == [best, host.other[first + best] if count else -1]
