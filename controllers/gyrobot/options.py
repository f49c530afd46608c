"""The options that the Gyrobot's laws share, with their units and defaults."""

from typing import Annotated, Literal, TypeAlias

ModelName: TypeAlias = Literal["exact", "published", "linear"]
LeanLaw: TypeAlias = Literal["lqr", "pd"]
DriveLaw: TypeAlias = Literal["lqr", "spin", "encoder"]
Bandwidth: TypeAlias = Annotated[float, "rad/s"]
DriveGain: TypeAlias = Annotated[float, "N m s"]
PerSecond: TypeAlias = Annotated[float, "1/s"]
PerArea: TypeAlias = Annotated[float, "1/m^2"]

BANDWIDTH, DRIVE_GAIN = 6.0, 0.5
# The virtual robot's gains on the offset ahead, the offset to the left, and the heading.
H1, H2, H3 = 0.5, 0.1, 2.2
# The share of the tilt's travel that a turn may take. The rest is for friction and transients.
TILT_SHARE = 0.85
