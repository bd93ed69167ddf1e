"""Every value of a car's setup, with its unit, range and help."""

from tsim.io.values import Section, number, option

MOST_GEARS = 6


class Chassis(Section):
    mass: float = number(1300.0, "kg", 400, 5000, "The whole car, with its crew")
    wheelbase: float = number(2.55, "m", 1.6, 4.0, "From the front axle to the rear")
    track: float = number(1.6, "m", 1.1, 2.2, "Between the middles of the left and right tyres")
    front_weight_fraction: float = number(0.54, "", 0.25, 0.75, "The share of the weight on the front axle")
    com_height: float = number(0.5, "m", 0.15, 1.2, "The centre of mass above the ground, at rest")
    length: float = number(4.1, "m", 2.0, 6.5, "The body, bumper to bumper")
    width: float = number(1.8, "m", 1.2, 2.6, "The body, side to side")
    height: float = number(1.42, "m", 0.9, 2.6, "The roof above the ground")
    ground_clearance: float = number(0.22, "m", 0.06, 0.5, "The floor above the ground, at rest")
    roll_inertia: float = number(
        0.0, "kg m²", 80, 8000, "About the length. 0 follows mass and size", automatic=True
    )
    pitch_inertia: float = number(
        0.0, "kg m²", 200, 25000, "About the width. 0 follows mass and size", automatic=True
    )
    yaw_inertia: float = number(
        0.0, "kg m²", 200, 25000, "About the vertical. 0 follows mass and size", automatic=True
    )


class AxleSuspension(Section):
    wheel_rate: float = number(30000.0, "N/m", 8000, 200000, "The spring, at the wheel. Ride height is kept")
    bump_damping: float = number(2400.0, "N s/m", 300, 15000, "The damper as the wheel rises")
    rebound_damping: float = number(3400.0, "N s/m", 300, 15000, "The damper as the wheel drops")
    anti_roll: float = number(
        8000.0, "N/m", 0, 100000, "The bar: force for each metre between the two wheels"
    )
    bump_travel: float = number(0.14, "m", 0.02, 0.4, "How far the wheel rises before the bump stop")
    droop_travel: float = number(0.14, "m", 0.02, 0.4, "How far the wheel can drop")


class Suspension(Section):
    front: AxleSuspension = AxleSuspension()
    rear: AxleSuspension = AxleSuspension()


class AxleTyres(Section):
    grip: float = number(1.0, "", 0.2, 2.0, "A factor on the surface's friction")
    lateral_grip: float = number(1.0, "", 0.5, 1.5, "Friction across the tyre over friction along it")
    cornering_stiffness: float = number(
        20.0, "1/rad", 5, 50, "Side force over load for each radian of slip angle"
    )
    slip_stiffness: float = number(
        22.0, "", 5, 50, "Drive or brake force over load for each unit of slip ratio"
    )


class Tyres(Section):
    radius: float = number(0.325, "m", 0.2, 0.6, "The rolling radius")
    width: float = number(0.215, "m", 0.1, 0.45, "As drawn. It has no effect on grip")
    inertia: float = number(1.4, "kg m²", 0.4, 8, "One wheel with its brake and shaft")
    vertical_stiffness: float = number(250000.0, "N/m", 80000, 600000, "The tyre as a spring, in series")
    load_sensitivity: float = number(0.1, "", 0, 0.3, "The share of grip lost when a wheel's load doubles")
    rolling_resistance: float = number(1.0, "", 0, 3, "A factor on the surface's rolling resistance")
    studs: float = number(0.0, "", 0, 1, "Extra grip on snow and ice: 1 is a fully studded rally tyre")
    front: AxleTyres = AxleTyres()
    rear: AxleTyres = AxleTyres()


class Steering(Section):
    lock_deg: float = number(35.0, "degrees", 10, 65, "The road wheels' angle at full steer")
    rate_deg_per_s: float = number(240.0, "degrees/s", 10, 1500, "How fast the road wheels can turn")
    ackermann: float = number(0.8, "", 0, 1, "0 steers both wheels alike; at 1 both roll round one centre")


class Engine(Section):
    max_torque: float = number(420.0, "N m", 40, 1500, "The top of the torque curve")
    max_torque_rpm: float = number(3500.0, "rpm", 1000, 10000, "Where the curve reaches that top")
    max_power_kw: float = number(215.0, "kW", 20, 900, "Torque falls away so as to stay within this")
    low_end: float = number(0.35, "", 0.1, 1, "The share of that top which the curve starts from")
    braking_torque: float = number(60.0, "N m", 0, 300, "Drag at the limiter with the throttle shut")
    inertia: float = number(0.16, "kg m²", 0.04, 1, "Crankshaft, flywheel and clutch")
    idle_rpm: float = number(1000.0, "rpm", 500, 1800, "The engine never stalls below this")
    limit_rpm: float = number(7200.0, "rpm", 3500, 14000, "The rev limiter")


class Clutch(Section):
    max_torque: float = number(650.0, "N m", 50, 2500, "It slips past this")
    engage_rpm: float = number(
        3600.0, "rpm", 2000, 8000, "It closes by itself as revs rise from idle to this"
    )


class Gearbox(Section):
    gears: int = number(6, "", 1, MOST_GEARS, "How many forward gears are fitted")
    ratio_1: float = number(3.2, "", 0.4, 6, "First gear")
    ratio_2: float = number(2.25, "", 0.4, 6, "Second gear")
    ratio_3: float = number(1.7, "", 0.4, 6, "Third gear")
    ratio_4: float = number(1.35, "", 0.4, 6, "Fourth gear")
    ratio_5: float = number(1.1, "", 0.4, 6, "Fifth gear")
    ratio_6: float = number(0.92, "", 0.4, 6, "Sixth gear")
    reverse: float = number(3.2, "", 0.4, 6, "Reverse gear")
    final_drive: float = number(4.6, "", 1.5, 8, "Multiplies every gear")
    efficiency: float = number(0.88, "", 0.5, 1, "The share of the engine's torque that reaches the wheels")
    shift_time: float = number(0.08, "s", 0, 1, "For which the clutch is open in a change of gear")
    shift_up_rpm: float = number(
        6700.0, "rpm", 2000, 14000, "The automatic changes up here, or at the limiter"
    )
    shift_down_rpm: float = number(
        4200.0, "rpm", 1000, 10000, "It changes down here, if the lower gear has room"
    )


class Differential(Section):
    lock: float = number(0.25, "", 0, 1, "The share of its torque that it can move to the slower side")
    preload: float = number(
        30.0, "N m", 0, 3000, "What it can move with no drive. 3,000 is as good as welded"
    )


class Drivetrain(Section):
    front_share: float = number(0.42, "", 0, 1, "Of the drive: 0 is rear-wheel drive, 1 is front-wheel drive")
    front: Differential = Differential()
    centre: Differential = Differential()
    rear: Differential = Differential()


class Brakes(Section):
    torque: float = number(5200.0, "N m", 500, 25000, "All four wheels together, at full pedal")
    bias: float = number(0.66, "", 0, 1, "The front's share")
    handbrake_torque: float = number(
        3600.0, "N m", 0, 12000, "Both rear wheels. It also frees them from the drive"
    )


class Aerodynamics(Section):
    drag_area: float = number(0.8, "m²", 0, 3, "Drag coefficient times frontal area, wings included")
    front_downforce_area: float = number(
        0.15, "m²", 0, 3, "Downforce coefficient times area, at the front axle"
    )
    rear_downforce_area: float = number(0.25, "m²", 0, 3, "The same at the rear axle")


class Assists(Section):
    abs: float = number(0.0, "", 0, 1, "Keeps braked wheels turning")
    traction_control: float = number(0.0, "", 0, 1, "Eases the throttle when wheels spin")
    speed_sensitive_steering: float = number(0.0, "", 0, 1, "Narrows full steer to what the tyres can use")
    countersteer: float = number(0.0, "", 0, 1, "Turns the front wheels into a slide")
    stability: float = number(
        0.0, "", 0, 1, "Brakes an outer wheel and eases the throttle when a slide grows"
    )


class Body(Section):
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
