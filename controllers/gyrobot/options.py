"""The options that the Gyrobot's laws share, with their units and full-size defaults."""

from typing import Annotated, Literal, TypeAlias

from cosim.base.similarity import SCALED

ModelName: TypeAlias = Literal["exact", "published", "linear"]
LeanLaw: TypeAlias = Literal["lqr", "pd"]
DriveLaw: TypeAlias = Literal["lqr", "spin", "encoder"]
Bandwidth: TypeAlias = Annotated[float, "rad/s", SCALED]
DriveGain: TypeAlias = Annotated[float, "N m s", SCALED]
PerSecond: TypeAlias = Annotated[float, "1/s", SCALED]
PerArea: TypeAlias = Annotated[float, "1/m^2", SCALED]
Seconds: TypeAlias = Annotated[float, "s", SCALED]

BANDWIDTH, DRIVE_GAIN = 6.0, 0.5
# The virtual robot's gains on the offset ahead, the offset to the left, and the heading.
H1, H2, H3 = 0.5, 0.1, 2.2
# The share of the tilt's travel that a turn may take. The rest is for friction and transients.
TILT_SHARE = 0.85
