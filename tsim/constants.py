"""Every tolerance and limit, with its unit and its reason."""

# ---- Time and space ----

FRAME_RATE = 60
"""Frames in a second. The display's rate never changes it."""
FRAME = 1 / FRAME_RATE
"""s."""
GRAVITY = 9.81
"""m/s². The default, and what a car's ride height is set for."""
SUBSTEPS = 4
"""In a frame, unless a scene needs more. They suit cars, and a dozen metre-sized bodies in a stack."""
PARTICLE_SUBSTEPS = 16
"""Likewise. They suit ropes and cloth that bear little but themselves."""
ANCHOR_GRID = 4.0
"""m. A position is a multiple of this, which float32 holds exactly, plus an offset that resolves 0.2 µm."""

BLOCK = 16
"""Records in a block of a table, and lanes on a CPU: the floats in a cache line or AVX-512 register."""

# ---- Ground ----

TILE = 32
"""Cells along a terrain tile. A cell is 1 m: a third of a wheelbase, so that crests are felt as curves."""

# ---- Collision ----

SLOP = 0.005
"""m. Overlap that is left alone, so that resting contacts last from frame to frame."""
MARGIN = 0.02
"""m. Shapes this near already have a contact, so that they meet without first overlapping."""
COPLANAR = 1e-5
"""Of a hull's size: triangles this near one plane are one face. It forgives points saved as float32."""
FLATNESS = 2e-4
"""m. So are those this near, unless the hull is thin: a body rests better on one face than on two."""
MAX_DISTANCE = 1e7
"""m from the origin, past which a body meets nothing: the numbers of grid cells must fit an int32."""
PARALLEL = 1e-3
"""The sine of the angle under which two edges give no axis: their cross product is mostly rounding."""
FACE_PREFERENCE = 5e-4
"""m by which another axis must beat a face. A face gives up to four points, and ties should not flicker."""
SAME_POINT = 1e-3
"""m. Contact points this near each other are one."""
MATCH_DISTANCE = 0.05
"""m. A contact point with a new feature takes over the impulse of an old one this near."""
RECYCLED_SHARE = 0.02
"""Of the thinner body's inner radius, up to SAME_POINT: a pair that has drifted less keeps its points."""
SWEEP_STEPS = 12
"""The most advances towards a meeting. Without spin, two or three reach it."""
MAX_RAY_LENGTH = 1e5
"""m. Longer rays end here, so that one along the horizon ends in a bounded number of steps."""
MAX_SLACK = 10.0
"""m. A fast body looks this far at most for fixed things that a blow might turn it toward: 600 m/s."""
FEW_MOVERS = 24
"""Up to this many in a world, trying every pair is quicker than a grid."""
SCENERY_CELL = 8.0
"""m. A car at speed then covers about three cells of the scenery's grid."""
BOUNDS_REACH = 3
"""m around a patch of terrain for which its covering plane holds: half a car, and its travel in a frame."""
CREST_TOLERANCE = 0.02
"""The slope by which a face or an edge may tilt off a crest and still be held to rest on it."""
FLUSH = 0.002
"""m. Two fixed faces this near one plane have no step between them, for a body that passes over."""
FLUSH_SHARE = 0.05
"""Of that body's inner radius: what takes the place of FLUSH for a small one."""

# ---- Solver ----

CONTACT_FREQUENCY = 0.15
"""Of the substep rate: the spring that pushes overlaps out. Stiffer than this, tall stacks ring."""
CONTACT_DAMPING = 10.0
"""Its damping ratio: far past critical, so that a push-out never looks like a bounce."""
FIXED_STIFFENING = 5 / 3
"""Times that frequency against a fixed body, so that a pile does not press its base into the ground."""
MAX_PUSH_OUT = 2.0
"""m/s. Two bodies that start inside each other part no faster. Much slower, and a pile can jam them so."""
FULL_SIZE = 0.5
"""m: the inner radius of a metre's cube. The tolerances that are shares of a size stop growing there."""
DEEP_OVERLAP = 0.1
"""Of the thinner body's inner radius. Past it bodies are eased apart, and keep none of that speed."""
SCALED_SHARE = 0.15
"""Of the mass that a light body bears: what its own is scaled up to. With less, a stack of them sways."""
CRUSH = 0.02
"""Of its inner radius. It is scaled further if the load would still press into it by more than this."""
SCALING_ERRORS = 0.3, 0.03
"""Of that load: the most that may go into accelerating the added mass, in a body that stays put and in one
that gives way. The first must outlast the noise of a blow."""
JOINT_PULL = 0.3
"""The share of a joint's error that one substep removes."""
JOINT_FIRMNESS = 0.8
"""The share of a rigid impulse that a joint gives. Above 1 − JOINT_PULL/2, a loaded chain shakes apart."""
MAX_JOINT_PULL = 8.0
"""m/s or rad/s at which a joint closes, as after one of its bodies is set down elsewhere."""
BOUNCE_PASSES = 8
"""Over the points of a manifold that bounces: enough for them to agree to a thousandth."""
BOUNCE_SPEED = 1.0
"""m/s. A slower impact does not bounce, so that bouncing ends. Below FULL_SIZE it goes by the size's root."""
SLIDING_SPEED = 0.01
"""m/s. A contact that moves faster has broken loose, and takes the dynamic friction."""
SLEEP_SPEED = 0.02
"""m/s. A body is at rest while no point of it moves faster. It falls with size, as BOUNCE_SPEED does."""
SLEEP_TIME = 0.5
"""s for which a whole island must rest before it sleeps: longer than a body lingers as it tips."""

# ---- Particles ----

SMALLEST_STICK_BATCH = 4
"""Sticks that line up, for them to be relaxed in lanes. Fewer go as fast one by one, in fewer colours."""
TOUCHES = 4
"""The nearest bodies that a particle meets in a frame, besides the ground: a corner, and a lid on it."""
FACET_TOUCHES = 8
"""Those that a triangle or a segment weighs. It keeps the nearest TOUCHES of them in each rigid substep."""
FACET_PUSH_OUT = 20.0
"""m/s at which a light facet leaves a body that it is in."""
PARTICLE_MARGIN = 0.3
"""m beyond its travel in which a particle looks for bodies, since a stick may yank it meanwhile."""
SLAB = 0.5
"""m across the slabs in which particles look bodies up. With that margin, each reads two or three."""
WAKING_SPEED = 0.05
"""m/s. A particle that is faster wakes the body that it is about to hit."""
STEADY_ACCELERATION = 100.0
"""m/s². Up to this, a body's change of speed is a load that particles may bear; past it, an impact."""
TIE_SPEED = 10.0
"""m/s at which an attached particle returns to its place, as after its body is set down elsewhere."""
NEIGHBOUR_REACH = 1.25
"""Times the distance at which two grains touch: those nearer are neighbours for a rigid substep."""
NEIGHBOURS = 16
"""The most that a grain has. No more equal balls fit within that reach."""
SHEAR_STIFFNESS = 0.35
"""Of the stiffness with which grains push: the spring that holds them while they stick. Stiffer, it rings."""
GUST_LENGTH = 3.0
"""m across an eddy of the wind: enough for a flag to ripple."""
GUST_PERIOD = 0.9
"""s in which one passes."""

# ---- Cars ----

WHEEL_TOUCHES = 3
"""The nearest bodies that a wheel meets in a frame, besides the ground: the planks of a bridge."""
MAX_CAR_SPIN = 50.0
"""rad/s: eight turns a second. A substep could not follow the wheels of a car that tumbled much faster."""
AIR_DENSITY = 1.2
"""kg/m³, at sea level and 20 °C."""
SLIP_SPEED_FLOOR = 1.0
"""m/s. Slip is measured against at least this speed, since at a standstill the ratio has no meaning."""
REVERSING_SPEED = 0.5
"""m/s. Above it, throttle against the direction of travel brakes; below it, the car changes direction."""
TOP_SPEED = 70.0
"""m/s that the computer driver never exceeds."""
STUCK_TIME = 5.0
"""s without gaining STUCK_DISTANCE after which a computer driver is put back: enough to turn round."""
STUCK_DISTANCE = 3.0
"""m along the road."""
LOST_OFFSET = 25.0
"""m past the road's edge at which it is put back at once."""
LINE_MARGIN = 1.2
"""m from the road's edge to the racing line: half a car, and a little for error."""
SLIDING_MARGIN = 0.7
"""m more on loose ground, for a slide."""
LANE_MARGIN = 1.3
"""m from the road's edge to the outermost lane that a car overtakes in."""
PASSING_ROOM = 0.7
"""m between the sides of two cars that the computer driver asks for."""
LIGHTEST_SUPPORT = 0.003
"""Of a car's mass. A body that yields more readily under the wheels takes only part of their push, as if it
weighed that much: one solver pass could not hold a plank of 1 kg between a car and the ground."""
GRID_ROW = 7.0
"""m between the rows of the starting grid: a car's length, and half another."""
GRID_LANE = 3.2
"""m between cars side by side on it."""

# ---- Fleets ----

UPRIGHT = 0.7
"""The cosine of the tilt, about 45°, within which a car counts as being on its wheels."""

MOST_CARS_SHOWN = 4096
"""From several worlds laid over each other. More would only hide one another."""
MOST_FILMED = 64
"""Environments of a vector that are rendered: a grid of eight by eight."""
CPU_BATCH = 512
"""Timed runs in a batch, for each thread: full speed, yet a stop loses only seconds of work."""
GPU_BATCH = 1 << 16
"""The same for a GPU, which needs tens of thousands of threads to be busy."""
SLOWEST_RUN = 4.0
"""m/s. A timed car that averages less, after a minute's grace, has not finished."""
RECOVERY_PENALTY = 10.0
"""s that a search adds for each time that a car is put back, so that it never learns to profit by one."""
PRACTICE = 45.0
"""s for which a driver tries each setup before it is timed: enough to find a car's limit."""
CLEAR_ERRORS = 3.0
"""Standard errors that a gain must pass to be called clear. Chance does so about once in 500 times."""
LEAST_GAIN = 3e-4
"""The share of a time that it must pass as well. Less may be a quirk of one line through one corner."""
FINALISTS = 8
"""Candidates that a search races again, since the best of a few seeds is partly lucky."""
CHECK_SEEDS = 64
"""Fresh drivers for that race, and as many for the verdict: their mean is good to about 0.05%."""
CLUSTER_TIMEOUT = 10.0
"""s to wait for a scheduler to answer, and again for its first worker."""
SMALL_MEMORY = 64 << 20
"""Bytes. Less than this is allocated without first asking how much is free."""
CONTACTS_EACH = 4
"""Manifolds for each loose body that a memory estimate allows: what a pile of boxes has."""

# ---- The tuner ----

REWIND_FRAMES = 30 * FRAME_RATE
"""Half a minute: several corners, in about 20 MB."""
SNAPSHOT_EVERY = 6
"""Frames between the moments that a drive can be taken up from: finer than a hand can scrub."""
SHORTEST_SECTION = 5.0
"""m of road for a loop or a what-if. A car's length: less has no time worth comparing."""
MAX_COPIES = 512
"""In a what-if. More paths than this cannot be told apart on a screen."""
UNDO_STEPS = 1000
"""An afternoon's changes, in a few megabytes."""

# ---- Schedule ----

BATCH_BODIES = 128
"""Bodies that a CPU thread takes through a whole frame at once. That many cars fit its second-level cache."""
TEAM_BODIES = 512
"""Bodies for each thread that shares a large world. With fewer, waiting for each other costs the gain."""
SMALL_WORLD = 24
"""Cars and bodies whose contacts one GPU thread takes in turn, which saves a launch for each colour."""
WHOLE_COPY = 1 << 18
"""Bytes up to which a table goes to or from a GPU whole. The wait then costs more than the copy."""
FORECAST_FRAMES = 15
"""Frames after which a GPU stops launching what none of them needed. A wrong guess costs a round trip."""
PARTICLES_TO_A_BODY = 2
"""As many take about as long through a frame, with their sticks."""

# ---- Stages ----

POINT_SPACING = 2.0
"""m between the points of a finished road. A spline through them follows a hairpin to a millimetre."""
ROAD_SPACING = 1.0
"""m between the samples that kernels read: the terrain's own resolution."""
RUN_OUT = 250.0
"""m of straight before an open stage's start and after its finish: room for 67 cars, two abreast."""
MIN_RUN_UP = 60.0
"""m. What a grid gets on a circuit, or where a longer straight would run into the road."""
MIN_RUN_OFF = 100.0
"""m. The same after the finish: enough to stop from 130 km/h on gravel."""
MIN_RADIUS = 9.0
"""m at the centre line. A car turns in about 6 m, and needs some to spare."""
ORDINARY_ROAD_WIDTH = 3.0
"""m: the narrowest road for a road car, which is 1.8 m wide. A narrower one is taken for a model."""
GENERATED_CLEARANCE = 22.0
"""m between the centre lines of two stretches: both roads, their verges and a barrier."""
GENERATED_GRADE = 0.11
"""The steepest hill, crests apart. A two-wheel-drive car must be able to start on it, on snow."""
SHOULDER = 2.0
"""m past the edge for which the ground carries on in the road's plane, so that a wheel can run wide."""
EARTHWORKS_REACH = 20.0
"""m past the edge at which cuttings and embankments have become the land."""
BLEND_LENGTH = 3.0
"""m over which cross-sections blend. More than POINT_SPACING, or the road would ripple."""
LAND_MARGIN = 320.0
"""m of land around the road, which is seen in the distance."""
SCENERY_CLEARANCE = 2.5
"""m from the road's edge to anything fixed: more than a car's width."""
POST_STRENGTH = 300.0
"""N under which a marker post bends over: a hard shove, as for the plastic ones beside real roads."""
PROP_CLEARANCE = 0.3
"""m from the road's edge to a cone or a bale."""
SCENERY_REACH = 125.0
"""m from the road at which the woods have thinned to nothing."""
MAX_PROPS = 48
"""Every world simulates its own props, so a stage has few."""
SLOW_BUILD = 0.75
"""s of processor time. A stage that took longer to build is cached."""
STAGE_CACHE_BYTES = 1 << 30
"""About twenty mountain roads of 45 km."""

# ---- Road files ----

DEFAULT_ROAD_WIDTH = 8.0
"""m, where a file gives none: two lanes and their margins."""
MIN_POINT_STEP = 1.0
"""m. Nearer points, or twice this in a GPS log, add only noise to the heading."""
GPS_ERROR = 4.0
"""m. Nineteen fixes in twenty lie this near the truth, so smoothing may move a line this far."""
JITTER_RADIUS = 20.0
"""m. How far the fixes of a receiver that stands still may lie from each other."""
STRAY_DISTANCE = 50.0
"""m. A bad fix leaps at least this far; less is smoothed as noise."""
LOOP_GAP = 50.0
"""m. A GPS log that ends this near its start is a loop. A surveyed line must come four times as near."""
LAP_TOLERANCE = 15.0
"""m by which two laps of one circuit may differ: a wide track, and the error of GPS."""
MAX_SEGMENT_GAP = 2000.0
"""m. Segments of a GPX track are one road across a tunnel or a pause, but not across a train ride."""
MAX_PART_GAP = 200.0
"""m. The same for parts of a GeoJSON multi-line, which are often separate roads."""
CORNER_CUT = 2.5
"""m. How far a rounded corner may pass inside its point, which so stays on the road."""
MAX_GRADE = 0.18
"""Steeper than nearly every mountain pass, and a car can still start on it on gravel."""
MAX_BANK = 0.7
"""Rise for each metre across: 35°, as on the steepest ovals."""
MAX_BANK_SLOPE = 1.2
"""Rise for each metre of the ground between two switchbacks: a rock cutting."""
FAR_ORIGIN = 50_000.0
"""m. A road that starts further out, as in UTM coordinates, is moved to the origin."""

# ---- The picture and the game ----

NEAR_PLANE = 0.1
"""m. Nothing nearer the eye is drawn. Depth is stored as this over the distance."""
LONGEST_CATCH_UP = 0.25
"""s of physics for one picture. The game keeps its speed down to four pictures a second."""

# ---- Checking a device ----

CHECK_LAWS = 0.02
"""The share by which an outcome may miss mechanics. Steps of 1/240 s alone shorten a slide by 0.5%."""
CHECK_AGREEMENT = 0.01
"""m that a device may end from the CPU after a second. They round differently, and contacts enlarge that."""
DRIVER_PATIENCE = 30.0
"""s that "auto" gives a GPU's driver to answer, and then to start and run one tiny kernel."""
PHYSICS_PATIENCE = 300.0
"""s that it gives the check of the physics, nearly all of which goes on compiling."""
PROBE_PATIENCE = 600.0
"""s after which a probe of `tsim doctor` counts as hung. Software Vulkan compiles for minutes."""

# ---- Limits on input: scenes and simulations ----
# Past any limit from here on, input is refused. A test holds docs/limits.md to these values and words.

MAX_COORDINATE = 1e7
"""m from the origin, for any position: a quarter of the way round the Earth."""
MAX_SPEED = 1e4
"""m/s or rad/s that a body, a particle or the wind is given, and m/s² of gravity."""
MAX_CAR_SPEED = 210.0
"""m/s that a car is set down at, or cruises at: three times the most that the computer drives."""
MAX_MASS = 1e12
"""kg. Its inverse is the least; beyond them, squares of impulses leave float32's range."""
MAX_PUSH = 1e15
"""N, N m or N s in a push, for the same reason."""
MAX_FRICTION = 100
"""A coefficient of friction: far past any real pair of materials, for those who want no sliding."""
MIN_SHAPE_SIZE = 1e-4
"""m across a shape. Contacts are good to a fraction of a millimetre, so anything thinner is flat."""
MAX_SHAPE_SIZE = 1e5
"""m across a shape. Over that, float32 already resolves no better than contacts overlap."""
MAX_HULL_CORNERS = 256
"""Corners of a hull. Two hulls try every pair of edges, which at this size takes about a millisecond."""
MAX_PARTICLE_RADIUS = 100.0
"""m. A larger particle is better a sphere."""
MAX_COMPLIANCE = 1e6
"""m/N. A stick this soft holds nothing."""
MAX_BODIES = 1 << 24
"""Cars, bodies and scenery in all worlds together: the indices that a float32 holds exactly."""
MAX_PARTICLES = 1 << 24
"""Particles in all worlds together, for the same reason."""
MAX_TABLE_FLOATS = 1 << 30
"""Numbers in one of a simulation's tables: about four million cars. Taichi's addresses are an int32."""
MAX_SUBSTEPS = 256
"""Substeps in a frame. Past this, float32 loses more of each small step than the step gains."""
MAX_PARTICLE_SUBSTEPS = 1024
"""Particle substeps in a frame: four to each of those."""
MAX_LAPS = 10_000
"""Laps of a scene or a timed run: more than a day's race has."""

# ---- Limits on input: stages ----

MAX_ROAD_BYTES = 128 << 20
"""Bytes of a road, stage or log file. A day's GPS log, with every sensor, is about 30 MB."""
MAX_ROAD_POINTS = 1_000_000
"""Points or rows in it: eleven days at one a second, or 2¾ hours at 100 Hz."""
MAX_NESTING = 100
"""Levels of XML or JSON. Real files have about seven."""
MIN_ROAD_LENGTH = 20.0
"""m of road: five car lengths."""
MAX_ROAD_LENGTH = 500_000.0
"""m of road: nine times the longest stage of a modern rally. Its terrain takes about 500 MB."""
MIN_ROAD_WIDTH = 0.3
"""m across a road. The smallest cars are 0.2 m wide."""
LEAST_RADIUS = 0.3
"""m: the least `min_radius`, which is as tightly as those turn."""
MAX_PROFILE_POINTS = 1_000_000
"""Rows of a plane's profile: ten kilometres at one a centimetre."""
MAX_ROAD_WIDTH = 100.0
"""m across a road: wider than any runway."""
MAX_LAND_AREA = 25_000e6
"""m² of the rectangle round a road. The coarse land then takes 200 MB."""
MAX_HEIGHT = 20_000.0
"""m above or below the sea. Float32 resolves 2 mm there."""
MIN_GENERATED_LENGTH = 300.0
"""m of generated road: the shortest circuit with room for a grid and its corners."""
MAX_GENERATED_LENGTH = 100_000.0
"""m of generated road: twice the longest stage of a modern rally."""
MAX_MAP_SIDE = 2000.0
"""m along a tile map, all of whose ground is fine terrain. The largest takes a few seconds to build."""
PAD_REACH = 250.0
"""m from the road to the edge of a pad, which is meant to be driven to."""

# ---- Limits on input: other files ----

MAX_SETTINGS_BYTES = 1 << 20
"""Bytes of a setup, a scene or the settings. They take a few kilobytes, so this is some other file."""
MAX_SCENE_BODIES = 1_000_000
"""Bodies in a scene file. More would take gigabytes, and is surely a slip in a `count`."""
MAX_SCENE_PARTICLES = 200_000
"""Particles in a scene file. The sandbox draws that many at a few pictures a second."""
MAX_MODEL_BYTES = 64 << 20
"""Bytes of a car body's OBJ or glTF file, which leaves room for textures."""
MAX_MODEL_TRIANGLES = 50_000
"""Triangles in it. Each is lit and projected again for each view of each frame."""
MAX_REPLAY_BYTES = 256 << 20
"""Bytes of poses in a replay: 15 minutes of 64 cars, or hours of a few. Recording stops there."""

# ---- Limits on input: commands and Gymnasium ----

MAX_VIEWS = 4
"""Players in split screen."""
MAX_OPPONENTS = 63
"""Computer drivers in a race."""
MAX_RACE_LAPS = 99
"""Laps of a race."""
MAX_EVENT_STAGES = 30
"""Stages of a rally."""
MAX_PICTURE_SIDE = 8192
"""Pixels along a picture. Vulkan and OpenGL drivers all go this far."""
MAX_STRESS_TIME = 1e6
"""s that a stress run simulates: eleven days."""
MAX_RUNS = 10_000_000
"""Runs in a sweep: a day on two cores, and a table of a gigabyte."""
MAX_GENERATIONS = 10_000
"""Rounds of a search, which settles within a few hundred."""
MAX_POPULATION = 10_000
"""Candidates in a round."""
MAX_REPEATS = 1000
"""Runs of each candidate."""
MAX_SEED = 2**32 - 1
"""A command's seed: what NumPy's older generator, which CMA-ES uses, takes."""
MAX_RAYS = 1080
"""Rays that an environment's car casts: as many as a common laser scanner."""
