"""Every value of a car's setup, with its unit, range and help.

The ranges take in any car from a model to a lorry. `usual` is what suits one of 1,300 kg.
"""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from tsim.io.values import Section, number, option
from tsim.vehicle.torque_curve import checked

MOST_GEARS = 10
Style = Literal["hatchback", "saloon", "pickup", "single_seater", "model"]


def _inertia(about: str, usual: tuple[float, float]) -> Any:
    help = f"About the {about}. 0 follows mass and size"
    return number(0.0, "kg m²", 0.001, 1e6, help, automatic=True, usual=usual)


def _damper(default: float, way: str) -> Any:
    return number(default, "N s/m", 0.5, 3e5, f"The damper as the wheel {way} slowly", usual=(300, 15000))


def _stop(which: str) -> Any:
    help = f"What the {which} stop adds to the spring at first. 0 is half the tyre's stiffness"
    return number(0.0, "N/m", 10, 1e7, help, automatic=True, usual=(10000, 600000))


def _ratio(default: float, gear: str) -> Any:
    return number(default, "", 0.2, 20, f"{gear} gear", usual=(0.4, 6))


class Chassis(Section):
    mass: float = number(1300.0, "kg", 2, 20000, "The whole car, with its wheels and crew", usual=(400, 5000))
    wheelbase: float = number(2.55, "m", 0.2, 8, "From the front axle to the rear", usual=(1.6, 4))
    track: float = number(
        1.6, "m", 0.15, 2.6, "Between the middles of the left and right tyres", usual=(1.1, 2.2)
    )
    front_weight_fraction: float = number(0.54, "", 0.25, 0.75, "The share of the weight on the front axle")
    com_height: float = number(
        0.5, "m", 0.02, 2.2, "The centre of mass above the ground, at rest", usual=(0.15, 1.2)
    )
    length: float = number(4.1, "m", 0.25, 13, "The body, bumper to bumper", usual=(2, 6.5))
    width: float = number(1.8, "m", 0.15, 3, "The body, side to side", usual=(1.2, 2.6))
    height: float = number(1.42, "m", 0.06, 4.2, "The roof above the ground", usual=(0.9, 2.6))
    ground_clearance: float = number(
        0.22, "m", 0.01, 0.8, "The floor above the ground, at rest", usual=(0.06, 0.5)
    )
    roll_inertia: float = _inertia("length", (80, 8000))
    pitch_inertia: float = _inertia("width", (200, 25000))
    yaw_inertia: float = _inertia("vertical", (200, 25000))


class AxleSuspension(Section):
    unsprung_mass: float = number(
        0.0,
        "kg",
        0.01,
        1000,
        "One wheel and what moves with it. 0 is 3% of the car",
        automatic=True,
        usual=(10, 120),
    )
    wheel_rate: float = number(
        30000.0, "N/m", 20, 5e6, "The spring, at the wheel. Ride height is kept", usual=(8000, 200000)
    )
    progression: float = number(0.0, "", 0, 3, "The share by which that rate has grown at the bump stop")
    bump_damping: float = _damper(2400.0, "rises")
    rebound_damping: float = _damper(3400.0, "drops")
    fast_bump: float = number(1.0, "", 0, 3, "The damper's slope as the wheel rises fast, over its slow one")
    fast_rebound: float = number(1.0, "", 0, 3, "The same as it drops fast")
    damper_knee: float = number(0.15, "m/s", 0.02, 2, "The speed around which one slope turns into the other")
    anti_roll: float = number(
        8000.0, "N/m", 0, 3e6, "The bar: force for each metre between the two wheels", usual=(0, 100000)
    )
    anti_roll_damping: float = number(
        0.0, "N s/m", 0, 1e5, "The same for each m/s between them", usual=(0, 3000)
    )
    bump_travel: float = number(
        0.14, "m", 0.002, 0.5, "How far the wheel rises before the bump stop", usual=(0.02, 0.4)
    )
    droop_travel: float = number(
        0.14, "m", 0.002, 0.5, "How far it drops before the droop stop", usual=(0.02, 0.4)
    )
    bump_stop_rate: float = _stop("bump")
    droop_stop_rate: float = _stop("droop")
    camber_deg: float = number(0.0, "degrees", -10, 10, "At rest. Negative leans the top in", usual=(-6, 3))
    camber_gain_deg_per_m: float = number(
        0.0, "degrees/m", -500, 500, "Its change as the wheel rises", usual=(-60, 60)
    )
    toe_deg: float = number(
        0.0, "degrees", -5, 5, "Of each wheel, at rest. Positive is toe-in", usual=(-2, 2)
    )
    bump_steer_deg_per_m: float = number(
        0.0, "degrees/m", -300, 300, "Its change as the wheel rises", usual=(-30, 30)
    )
    roll_centre_height: float = number(
        0.0, "m", -0.3, 1.2, "Above the ground. Side force below it causes no roll", usual=(-0.1, 0.4)
    )
    anti_pitch: float = number(0.0, "", -1.5, 1.5, "Anti-dive in front and anti-squat behind: 1 is 100%")


class Suspension(Section):
    front: AxleSuspension = AxleSuspension()
    rear: AxleSuspension = AxleSuspension()


class AxleTyres(Section):
    file: str = option(
        "", "A Magic Formula .tir file, which gives the curves in place of the keys below `grip`"
    )
    radius: float = number(0.0, "m", 0.02, 1, "0 follows tyres.radius", automatic=True, usual=(0.2, 0.6))
    width: float = number(0.0, "m", 0.01, 0.8, "0 follows tyres.width", automatic=True, usual=(0.1, 0.45))
    relaxation_length: float = number(
        0.25, "m", 0, 3, "How far it rolls while 63% of a side force builds up", usual=(0, 1.2)
    )
    grip: float = number(1.0, "", 0.2, 2.0, "A factor on the surface's friction")
    lateral_grip: float = number(1.0, "", 0.5, 1.5, "Friction across the tyre over friction along it")
    cornering_stiffness: float = number(
        20.0, "1/rad", 2, 80, "Side force over load for each radian of slip angle", usual=(5, 50)
    )
    slip_stiffness: float = number(
        22.0, "", 2, 80, "Drive or brake force over load for each unit of slip ratio", usual=(5, 50)
    )
    camber_stiffness: float = number(0.8, "1/rad", 0, 3, "Side force over load for each radian of camber")
    pneumatic_trail: float = number(
        0.08, "", 0, 0.3, "How far behind the hub a small side force acts, over the radius"
    )
    peak_slip: float = number(1.0, "", 0.3, 3, "A factor on the slip at which the surface's friction peaks")
    fall_off: float = number(1.0, "", 0, 2, "A factor on the friction that is lost past that peak")


class Tyres(Section):
    radius: float = number(0.325, "m", 0.02, 1, "The rolling radius, and the hub's height", usual=(0.2, 0.6))
    width: float = number(0.215, "m", 0.01, 0.8, "As kerbs and bodies meet it", usual=(0.1, 0.45))
    inertia: float = number(1.4, "kg m²", 1e-5, 100, "One wheel with its brake and shaft", usual=(0.4, 8))
    vertical_stiffness: float = number(
        250000.0, "N/m", 200, 1e7, "The tyre as a spring", usual=(80000, 600000)
    )
    vertical_damping: float = number(
        0.0, "N s/m", 0.01, 5e4, "And as a damper. 0 follows that stiffness", automatic=True, usual=(20, 3000)
    )
    load_sensitivity: float = number(0.1, "", 0, 0.3, "The share of grip lost when a wheel's load doubles")
    stiffness_sensitivity: float = number(
        0.0, "", 0.001, 0.7, "The same for cornering stiffness over load. 0 follows grip's", automatic=True
    )
    rolling_resistance: float = number(1.0, "", 0, 3, "A factor on the surface's rolling resistance")
    studs: float = number(0.0, "", 0, 1, "Extra grip on snow and ice: 1 is a fully studded rally tyre")
    front: AxleTyres = AxleTyres()
    rear: AxleTyres = AxleTyres()


class Steering(Section):
    lock_deg: float = number(35.0, "degrees", 10, 65, "The road wheels' angle at full steer")
    rate_deg_per_s: float = number(240.0, "degrees/s", 10, 1500, "How fast the road wheels can turn")
    ackermann: float = number(
        0.8, "", -1, 1, "At 1 both wheels roll round one centre; below 0 the outer turns further"
    )
    caster_deg: float = number(
        5.0, "degrees", -5, 30, "It leans the wheels into a turn, and centres them", usual=(0, 12)
    )


class Engine(Section):
    kind: Literal["combustion", "electric"] = option(
        "combustion", "An electric motor has all its torque from rest, and neither idles nor needs a clutch"
    )
    cylinders: int = number(4, "", 1, 16, "Of a four-stroke engine. They are only heard")
    torque_curve: Annotated[str, AfterValidator(checked)] = option(
        "", 'Pairs of rpm and N m, such as "1000 90, 4000 160, 6500 140", in place of the next four keys'
    )
    max_torque: float = number(420.0, "N m", 0.01, 10000, "The top of the torque curve", usual=(40, 1500))
    max_torque_rpm: float = number(
        3500.0, "rpm", 500, 50000, "Where the curve reaches that top", usual=(1000, 10000)
    )
    max_power_kw: float = number(
        215.0, "kW", 0.01, 2000, "Torque falls away so as to stay within this", usual=(20, 900)
    )
    low_end: float = number(0.35, "", 0.1, 1, "The share of that top which the curve starts from")
    braking_torque: float = number(
        60.0,
        "N m",
        0,
        3000,
        "With the throttle shut: drag at the limiter, or a motor's regeneration",
        usual=(0, 300),
    )
    inertia: float = number(0.16, "kg m²", 1e-7, 10, "Crankshaft, flywheel and clutch", usual=(0.04, 1))
    idle_rpm: float = number(
        1000.0, "rpm", 300, 5000, "The engine never stalls below this", usual=(500, 1800)
    )
    limit_rpm: float = number(7200.0, "rpm", 1500, 80000, "The rev limiter", usual=(3500, 14000))


class Clutch(Section):
    max_torque: float = number(650.0, "N m", 0.01, 20000, "It slips past this", usual=(50, 2500))
    engage_rpm: float = number(
        3600.0, "rpm", 600, 30000, "It closes by itself as revs rise from idle to this", usual=(2000, 8000)
    )


class Gearbox(Section):
    gears: int = number(6, "", 1, MOST_GEARS, "How many forward gears are fitted")
    ratio_1: float = _ratio(3.2, "First")
    ratio_2: float = _ratio(2.25, "Second")
    ratio_3: float = _ratio(1.7, "Third")
    ratio_4: float = _ratio(1.35, "Fourth")
    ratio_5: float = _ratio(1.1, "Fifth")
    ratio_6: float = _ratio(0.92, "Sixth")
    ratio_7: float = _ratio(0.8, "Seventh")
    ratio_8: float = _ratio(0.7, "Eighth")
    ratio_9: float = _ratio(0.62, "Ninth")
    ratio_10: float = _ratio(0.55, "Tenth")
    reverse: float = _ratio(3.2, "Reverse")
    final_drive: float = number(4.6, "", 0.5, 30, "Multiplies every gear", usual=(1.5, 8))
    efficiency: float = number(0.88, "", 0.5, 1, "The share of the engine's torque that reaches the wheels")
    shift_time: float = number(
        0.08, "s", 0, 2, "For which the clutch is open in a change of gear", usual=(0, 1)
    )
    shift_up_rpm: float = number(
        6700.0, "rpm", 1000, 80000, "The automatic changes up here, or at the limiter", usual=(2000, 14000)
    )
    shift_down_rpm: float = number(
        4200.0, "rpm", 500, 60000, "It changes down here, if the lower gear has room", usual=(1000, 10000)
    )


class Differential(Section):
    lock: float = number(0.25, "", 0, 1, "The share of its torque that it can move to the slower side")
    preload: float = number(
        30.0, "N m", 0, 1e5, "What it can move with no drive. Plenty is as good as welded", usual=(0, 3000)
    )


class Drivetrain(Section):
    front_share: float = number(0.42, "", 0, 1, "Of the drive: 0 is rear-wheel drive, 1 is front-wheel drive")
    front: Differential = Differential()
    centre: Differential = Differential()
    rear: Differential = Differential()


class Brakes(Section):
    torque: float = number(
        5200.0, "N m", 0.1, 3e5, "All four wheels together, at full pedal", usual=(500, 25000)
    )
    bias: float = number(0.66, "", 0, 1, "The front's share")
    handbrake_torque: float = number(
        3600.0, "N m", 0, 1.5e5, "Both rear wheels. It also frees them from the drive", usual=(0, 12000)
    )


class Aerodynamics(Section):
    drag_area: float = number(
        0.8, "m²", 0, 12, "Drag coefficient times frontal area, wings included", usual=(0, 3)
    )
    front_downforce_area: float = number(
        0.15,
        "m²",
        -3,
        6,
        "Downforce coefficient times area, at the front axle. Lift is negative",
        usual=(-0.5, 3),
    )
    rear_downforce_area: float = number(0.25, "m²", -3, 6, "The same at the rear axle", usual=(-0.5, 3))


class Assists(Section):
    abs: float = number(0.0, "", 0, 1, "Keeps braked wheels turning")
    traction_control: float = number(0.0, "", 0, 1, "Eases the throttle when wheels spin")
    speed_sensitive_steering: float = number(0.0, "", 0, 1, "Narrows full steer to what the tyres can use")
    countersteer: float = number(0.0, "", 0, 1, "Turns the front wheels into a slide")
    stability: float = number(
        0.0, "", 0, 1, "Brakes an outer wheel and eases the throttle when a slide grows"
    )


class Body(Section):
    style: Style = option("hatchback", "What the built-in body is drawn as")
    model: str = option("", "An OBJ or glTF file to draw in place of the built-in body")


class Car(Section):
    chassis: Chassis = Chassis()
    suspension: Suspension = Suspension()
    tyres: Tyres = Tyres()
    steering: Steering = Steering()
    engine: Engine = Engine()
    clutch: Clutch = Clutch()
    gearbox: Gearbox = Gearbox()
    drivetrain: Drivetrain = Drivetrain()
    brakes: Brakes = Brakes()
    aerodynamics: Aerodynamics = Aerodynamics()
    assists: Assists = Assists()
    body: Body = Body()
