"""The options that the Gyrobot's laws share, with their units and full-size defaults."""

from typing import Annotated, Literal, TypeAlias

from cosim.base.similarity import SCALED

ModelName: TypeAlias = Literal["exact", "published", "linear"]
LeanLaw: TypeAlias = Literal["lqr", "pd"]
DriveLaw: TypeAlias = Literal["lqr", "spin", "encoder"]
Bandwidth: TypeAlias = Annotated[float, "rad/s", SCALED, "lean loop's bandwidth"]
DriveGain: TypeAlias = Annotated[float, "N m s", SCALED, "gain of a spin or encoder drive"]
AheadGain: TypeAlias = Annotated[float, "1/s", SCALED, "gain on the offset ahead"]
LeftGain: TypeAlias = Annotated[float, "1/m^2", SCALED, "gain on the sideways offset"]
HeadingGain: TypeAlias = Annotated[float, "1/s", SCALED, "gain on the heading error"]
Preview: TypeAlias = Annotated[float, "s", SCALED, "time to the pursued point"]
TiltShare: TypeAlias = Annotated[float, "1", "share of the tilt that a turn may take"]

BANDWIDTH, DRIVE_GAIN = 6.0, 0.5
H1, H2, H3 = 0.5, 0.1, 2.2
# The share of the tilt's travel that a turn may take. The rest is for friction and transients.
TILT_SHARE = 0.85
