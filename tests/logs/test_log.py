"""`tsim.Log`, on one drive as several loggers would write it."""

import numpy as np
import pytest

import tsim

TIME = np.arange(0, 60, 0.05)
SPEED, YAW = 22 + 8 * np.sin(TIME / 4), 0.3 * np.sin(TIME * 0.9)
GAIN, LATERAL = 2 * np.cos(TIME / 4), SPEED * YAW
STEER, SLIP = 2.6 * YAW / SPEED + 0.002 * LATERAL, 1.4 * YAW / SPEED - 0.005 * LATERAL
PLAN = np.cumsum(SPEED * np.exp(1j * np.cumsum(YAW) * 0.05)) * 0.05
LAT, LON, DEG = 45 + PLAN.imag / 111_132, -30 + PLAN.real / 78_847, 180 / np.pi
TRUE = {"speed": SPEED, "yaw_rate": YAW, "steer_angle": STEER, "sideslip": SLIP}
TRUE |= {"acceleration_x": GAIN, "acceleration_y": LATERAL, "steering_wheel_angle": 14 * STEER}

FILES = {
    "tsim": (
        "time [s],speed [m/s],steer_angle [rad],yaw_rate [rad/s],sideslip [rad]",
        TIME,
        SPEED,
        STEER,
        YAW,
        SLIP,
    ),
    "racechrono": (
        'Format,3\nSession title,"A"\n\n'
        "timestamp,latitude,longitude,speed,lateral_acc,longitudinal_acc,y_acc\n"
        "unix time,deg,deg,m/s,G,G,G\n,100: gps,100: gps,100: gps,calc,calc,101: acc",
        *(1.7e9 + TIME, LAT, LON, SPEED, -LATERAL / 9.81, GAIN / 9.81, 0 * GAIN),
    ),
    "aim": (
        '"Format","AIM CSV File"\n"Time","10:30"\n\n'
        '"Time","GPS_Speed","GPS_LatAcc","GPS_Gyro","Steering"\n'
        '"Time","GPS_Speed","GPS_LatAcc","GPS_Gyro","Steering"\n"sec","km/h","g","deg/s","deg"\n"","1","2","3","4"',
        *(TIME, SPEED * 3.6, LATERAL / 9.81, YAW * DEG, -14 * STEER * DEG),
    ),
    "trackaddict": (
        "# RaceRender Data: TrackAddict\n"
        '"Time","UTC Time","Latitude","Longitude","Speed (MPH)","Accel X","Accel Y"',
        *(TIME, 1.7e9 + TIME, LAT, LON, SPEED / 0.44704, LATERAL / 9.81, GAIN / 9.81),
    ),
    "motec": (
        '"Format","MoTeC CSV File"\n"Sample Rate","20.000","Hz"\n\n'
        '"Time","Ground Speed","G Force Lat","G Force Long","Steering Wheel Angle","Gyro Yaw Velocity"\n'
        '"s","km/h","G","G","deg","deg/s"\n',
        *(TIME, SPEED * 3.6, LATERAL / 9.81, GAIN / 9.81, 14 * STEER * DEG, YAW * DEG),
    ),
    "bare": (
        "t,v,r,ay,delta,beta",
        TIME * 1000,
        SPEED * 3.6,
        YAW * DEG,
        LATERAL / 9.81,
        STEER * DEG,
        -SLIP * DEG,
    ),
}


def written(folder, header, *columns, separator=","):
    np.savetxt(folder / "log.csv", np.column_stack(columns), "%.8f", separator, header=header, comments="")
    return folder / "log.csv"


@pytest.mark.parametrize(("kind", "count"), list(zip(FILES, (4, 3, 4, 3, 5, 5), strict=True)))
def test_each_logger_gives_the_same_drive(tmp_path, kind, count):
    log = tsim.Log.load(written(tmp_path, *FILES[kind]))
    assert log.time == pytest.approx(TIME, abs=1e-4) and len(set(log) & TRUE.keys()) == count
    for name in set(log) & TRUE.keys():
        assert log[name] == pytest.approx(TRUE[name], abs=1e-5), name
    assert any("wrong way round" in note for note in log.notes) == (kind in ("racechrono", "aim", "bare"))


def test_a_vbo_file_counts_minutes_to_the_west_and_time_by_the_clock(tmp_path):
    header = "[header]\nvelocity kmh\n\n[column names]\ntime lat long velocity YawRate\n\n[data]"
    clock = np.where(TIME < 30, 235930 + TIME, TIME - 30)
    log = tsim.Log.load(
        written(tmp_path, header, clock, LAT * 60, -LON * 60, SPEED * 3.6, YAW * DEG, separator=" ")
    )
    assert log.time == pytest.approx(TIME) and log["yaw_rate"] == pytest.approx(YAW, abs=1e-5)
    assert log["position_x"] + 1j * log["position_y"] == pytest.approx(PLAN - PLAN[0], abs=0.5)


def test_channels_name_columns_units_and_signs(tmp_path):
    path = written(tmp_path, "A,B,C", TIME, SPEED / 0.44704, -YAW)
    with pytest.raises(tsim.InputError, match=r"log\.csv: has no usable channel.*--channel"):
        tsim.Log.load(path)
    with pytest.raises(tsim.InputError, match='unknown column "Z"'):
        tsim.Log.load(path, {"time": "A", "speed": "B", "yaw_rate": "Z"})
    log = tsim.Log.load(path, {"time": "A", "speed": "B [mph]", "yaw_rate": "-C"})
    assert log["speed"] == pytest.approx(SPEED) and log["yaw_rate"] == pytest.approx(YAW, abs=1e-6)


def test_a_slow_channel_is_bridged_and_a_gap_is_not(tmp_path):
    speed = np.where((np.arange(len(TIME)) % 4 == 0) & ((TIME < 20) | (TIME > 30)), SPEED, np.nan)
    path = written(tmp_path, "time,speed,yaw_rate", TIME, speed, YAW)
    path.write_text(path.read_text().replace("nan", "")[:-14])
    log = tsim.Log.load(path)
    assert (
        log["speed"][:390] == pytest.approx(SPEED[:390], abs=0.01) and np.isnan(log["speed"][420:580]).all()
    )
    assert "cut off" in log.notes[0]


def test_a_log_past_the_limit_is_refused_by_name(tmp_path):
    (tmp_path / "long.csv").write_text("time,speed\n" + "1,2\n" * 1_100_000)
    with pytest.raises(tsim.InputError, match=r"long\.csv: .*limit of 1,000,000"):
        tsim.Log.load(tmp_path / "long.csv")
