"""The two path trackers of the paper that describes the Gyrobot, over the linear loops."""

import math

from cosim.base.signals import Reading
from cosim.control.controller import Setup
from cosim.controllers.design import require_positive
from cosim.controllers.gyrobot.guidance import Guidance
from cosim.controllers.gyrobot.loops import (
    DriveLoop,
    LeanLoop,
    linearised,
    loop_gains,
    parameters_of,
)
from cosim.controllers.gyrobot.options import (
    BANDWIDTH,
    DRIVE_GAIN,
    H1,
    H2,
    H3,
    TILT_SHARE,
    AheadGain,
    Bandwidth,
    DriveGain,
    DriveLaw,
    HeadingGain,
    LeanLaw,
    LeftGain,
    ModelName,
    Preview,
    TiltShare,
)
from cosim.mechanism.world import GRAVITY


class _Tracker:
    def __init__(
        self,
        setup: Setup,
        loop: LeanLaw,
        bandwidth: float,
        model: ModelName,
        drive: DriveLaw,
        drive_gain: float,
        tilt_share: float,
    ) -> None:
        require_positive(tilt_share=tilt_share)
        p = parameters_of(setup)
        self._radius, self._guidance = p.wheel_radius, Guidance(setup)
        speed = self._guidance.speed
        self.lean_loop = LeanLoop(setup, linearised(setup, model, speed), loop, bandwidth)
        self.drive_loop = DriveLoop(setup, linearised(setup, "exact", speed), drive, drive_gain)
        note = "These are the inner loops. The guidance sets what they want."
        self.feedback_gains = loop_gains(setup, self.lean_loop, self.drive_loop, note)
        self._guidance.tightest_turn = self.lean_loop.steering.tightest_turn(
            tilt_share * p.tilt_limit
        )

    def reset(self) -> None:
        pass


class VirtualRobot(_Tracker):
    """Chases a point that moves along the path, turning by lean and leaning by tilt."""

    def __init__(
        self,
        setup: Setup,
        h1: AheadGain = H1,
        h2: LeftGain = H2,
        h3: HeadingGain = H3,
        loop: LeanLaw = "lqr",
        bandwidth: Bandwidth = BANDWIDTH,
        model: ModelName = "exact",
        drive: DriveLaw = "lqr",
        drive_gain: DriveGain = DRIVE_GAIN,
        tilt_share: TiltShare = TILT_SHARE,
    ) -> None:
        require_positive(h1=h1, h2=h2, h3=h3)
        super().__init__(setup, loop, bandwidth, model, drive, drive_gain, tilt_share)
        self._h1, self._h2, self._h3 = h1, h2, h3

    def command(self, t: float, y: Reading) -> tuple[float, float]:
        speed, turn, turning = self._guidance.virtual_robot(t, y, self._h1, self._h2, self._h3)
        spin_rate = speed / self._radius - turn * math.sin(y.lean)
        return self.drive_loop.follow(y, spin_rate), self.lean_loop.turn(y, turn, turning)


class ThreeRelations(_Tracker):
    """Tracks by three relations, rebuilt here: speed to spin, turn to lean, lean to tilt.

    The paper names the relations, but its equations are lost. These are derived for this
    mechanism, with its hanging mass. The pursuit law that closes the loop is not the paper's.
    """

    def __init__(
        self,
        setup: Setup,
        preview: Preview = 1.1,
        catch_up: AheadGain = 0.5,
        loop: LeanLaw = "lqr",
        bandwidth: Bandwidth = BANDWIDTH,
        model: ModelName = "exact",
        drive: DriveLaw = "lqr",
        drive_gain: DriveGain = DRIVE_GAIN,
        tilt_share: TiltShare = TILT_SHARE,
    ) -> None:
        require_positive(preview=preview, catch_up=catch_up)
        super().__init__(setup, loop, bandwidth, model, drive, drive_gain, tilt_share)
        self._preview, self._catch_up = preview, catch_up
        p = parameters_of(setup)
        hang = p.hang if model == "exact" else 0.0
        # Mass times the height of its centre, when upright.
        self._moment = p.mass * p.wheel_radius - (p.mass - p.wheel_mass) * hang
        self._axial_inertia, self._flywheel = 2 * p.wheel_inertia, p.flywheel_momentum
        self._yaw_friction = p.yaw_friction

    def command(self, t: float, y: Reading) -> tuple[float, float]:
        speed, turn, turning = self._guidance.pursuit(t, y, self._preview, self._catch_up)
        axial_rate = speed / self._radius
        wheel = self._axial_inertia * axial_rate
        # In a steady turn, gravity's moment balances the centripetal and gyroscopic ones.
        slope = -(self._moment * speed + wheel + self._flywheel) / (self._moment * GRAVITY)
        lean = math.atan(slope * turn)
        cos = math.cos(lean)
        lean_rate = slope * turning * cos * cos
        # Angular momentum about the vertical is kept, but for yaw friction.
        friction = self._yaw_friction * turn
        tilt_rate = -lean_rate - (wheel * cos * lean_rate + friction) / self._flywheel
        # The wheel rolls, and a leaning wheel gets some of its axial rate from the turn.
        spin_rate = axial_rate - turn * math.sin(lean)
        return (
            self.drive_loop.follow(y, spin_rate),
            self.lean_loop.follow(y, lean, lean_rate, turn, tilt_rate),
        )
