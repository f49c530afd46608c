"""A DC motor with its gearbox and its driver."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import casadi as ca

from cosim.base.errors import InputError
from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.actuators import Switched
from cosim.mechanism.elements.bus import Powered
from cosim.mechanism.elements.element import (
    Action,
    Armature,
    DryFriction,
    Input,
    Output,
    State,
    optional,
    quantity,
)
from cosim.mechanism.elements.servo import clipped
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.world import World

COLDEST = 200.0  # [K] below which a temperature was surely meant in °C
_DATA_SHEET = 298.15  # [K] at which the resistance is stated
_COPPER = 0.00393  # [1/K]
_AT_REST = 1e-6  # [rad/s or m/s]
_CONSTANTS = ("torque_constant", "speed_constant", "no_load_speed")
_RESISTANCES = ("resistance", "stall_current", "stall_torque")
_INPUTS = {
    "voltage": Input("voltage", "V"),
    "torque": Input("{effort}", "{effort}"),
    "rate": Input("rate_command", "{travel}/s"),
    "position": Input("command", "{travel}"),
}


class Winding(NamedTuple):
    constant: float  # [N m/A]
    resistance: float  # [ohm] when cold
    drag: float  # [N m s] at the shaft, which takes the no-load current


@dataclass(frozen=True, kw_only=True)
class DCMotor(Switched, Powered):
    """A DC motor with a gearbox and a driver.

    Its driver applies the voltage that the command calls for, within the supply and limits.

    The motor's own numbers are those at its shaft. `limit` and the gains are at the joint.
    """

    mode: Literal["voltage", "torque", "rate", "position"] = "voltage"
    voltage: float = quantity("V", "positive")  # the supply; with a battery, the most applied

    # One of each three. The data sheet's figures hold at `rated_voltage`.
    torque_constant: float | None = optional("N m/A", "positive")
    speed_constant: float | None = optional("rad/s/V", "positive")
    no_load_speed: float | None = optional("rad/s", "positive")
    resistance: float | None = optional("ohm", "positive")
    stall_current: float | None = optional("A", "positive")
    stall_torque: float | None = optional("N m", "positive")
    rated_voltage: float | None = optional("V", "positive")
    no_load_current: float = quantity("A", "non-negative", 0.0)

    inductance: float = quantity("H", "non-negative", 0.0)
    rotor_inertia: float = quantity("kg m^2", "non-negative", 0.0)
    gear: float = quantity("rad/{travel}", "positive", 1.0)
    efficiency: float = quantity("1", "positive", 1.0)  # of the gearbox
    back_efficiency: float | None = optional("1", "positive")  # when the load drives the motor

    current_limit: float = quantity("A", "positive", math.inf)
    limit: float = quantity("{effort}", "positive", math.inf)
    lag: float = quantity("s", "non-negative", 0.0)
    kp: float | None = optional("{effort}/{travel}", "non-negative")
    kd: float | None = optional("{effort} s/{travel}", "non-negative")
    # In place of those two: a position loop that sets the voltage, as a hobby servo's does.
    voltage_kp: float | None = optional("V/{travel}", "positive")
    voltage_kd: float | None = optional("V s/{travel}", "non-negative")
    rate: float | None = optional("{travel}/s")  # that it keeps, in place of an input

    thermal_resistance: float | None = optional("K/W", "positive")  # from winding to air
    thermal_time: float | None = optional("s", "positive")
    ambient: float | None = optional("K", "positive")
    max_temperature: float | None = optional("K", "positive")

    def check(self, world: World) -> None:
        for keys in (_CONSTANTS, _RESISTANCES):
            if len(self._stated(*keys)) != 1:
                raise InputError(f"give motor {self.name!r} exactly one of {', '.join(keys)}.")
        if max(self.efficiency, self._back_efficiency) > 1:
            raise InputError('an efficiency cannot be more than 1. For per cent, write "80 %".')
        if not self.winding.constant > 0 or self.winding.drag < 0:
            raise InputError("no_load_current must be less than the current at stall.")
        needed = {"rate": ["kd"], "position": ["kp"]}.get(self.mode, [])
        allowed = {"rate": ["kd", "rate"], "position": ["kp", "kd"]}.get(self.mode, [])
        if self.mode == "position" and self._stated("voltage_kp", "voltage_kd"):
            if self._stated("kp", "kd"):
                raise InputError("give kp and kd, or voltage_kp and voltage_kd, but no mixture.")
            needed, allowed = ["voltage_kp"], ["voltage_kp", "voltage_kd"]
        for key in ("kp", "kd", "voltage_kp", "voltage_kd", "rate"):
            if key in needed and not getattr(self, key):
                raise InputError(f'mode "{self.mode}" needs the gain {key}, above zero. Add it.')
            if key not in allowed and self._stated(key):
                raise InputError(f'mode "{self.mode}" has no use for {key}. Remove it.')
        if self.rate is not None and self.lag:
            raise InputError("a motor that keeps one rate has no command to lag. Remove lag.")
        self._check_heat()

    def _check_heat(self) -> None:
        temperatures = self._stated("ambient", "max_temperature")
        given = self._stated("thermal_resistance", "thermal_time")
        if (given or temperatures) and len(given) < 2:
            raise InputError("the winding's heat needs both thermal_resistance and thermal_time.")
        for key in temperatures:
            if (value := getattr(self, key)) < COLDEST:
                raise InputError(f'{key} is {value:g} K. For Celsius, write "{value:g} °C".')

    def _stated(self, *keys: str) -> list[str]:
        return [key for key in keys if getattr(self, key) is not None]

    @property
    def winding(self) -> Winding:
        """Its constants, from whichever figures were given."""
        volts, idle = self.rated_voltage or self.voltage, self.no_load_current
        constant = self.torque_constant or (self.speed_constant and 1 / self.speed_constant)
        resistance = self.resistance or (self.stall_current and volts / self.stall_current)
        speed, stall = self.no_load_speed or 0.0, self.stall_torque or 0.0
        if not constant and resistance:
            constant = (volts - resistance * idle) / speed
        elif not constant:
            constant = volts / (speed + volts * idle / stall)
        resistance = resistance or constant * volts / stall
        left = volts - resistance * idle
        return Winding(constant, resistance, constant**2 * idle / left if left > 0 else -1.0)

    @property
    def _back_efficiency(self) -> float:
        return self.back_efficiency or self.efficiency

    @property
    def sets_voltage(self) -> bool:
        """Whether the command calls for a voltage, and not for a torque."""
        return self.mode == "voltage" or self.voltage_kp is not None

    @property
    def input(self) -> Input | None:
        return _INPUTS[self.mode] if self.rate is None else None

    @property
    def bounds(self) -> tuple[float, float]:
        most = {"voltage": self.voltage, "torque": self.limit}.get(self.mode, math.inf)
        return -most, most

    @property
    def states(self) -> list[State]:
        heat = State("temperature", "K", self.ambient or _DATA_SHEET, slow=True)
        return [State("current", "A")] * bool(self.inductance) + [heat] * bool(self.thermal_time)

    def envelope(self, supply: float = math.inf) -> list[tuple[float, float]]:
        """The corners (joint rate, greatest torque) of what it can drive, when cold."""
        constant, resistance, drag = self.winding
        volts, per_amp = min(self.voltage, supply), self.gear * self.efficiency * constant
        current = min(self.current_limit, self.limit / per_amp, volts / resistance)
        knee = (volts / resistance - current) * resistance / constant
        free = constant * volts / (constant**2 + drag * resistance)
        corners = [(0.0, current), (knee, current - drag * knee / constant), (free, 0.0)]
        if corners[1][1] < 0:
            corners[1:] = [(constant * current / drag, 0.0)]
        return [(speed / self.gear, amps * per_amp) for speed, amps in dict(corners).items()]

    def holding(self, supply: float = math.inf) -> float:
        return self.envelope(supply)[0][1] / (self.efficiency * self._back_efficiency)

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        (constant, resistance, drag), rate = self.winding, motion.rates[self.name]
        if self.thermal_time:
            resistance *= 1 + _COPPER * (state.temperature - _DATA_SHEET)
        speed, supply = self.gear * rate, ca.fmin(state.supply, self.voltage)
        emf, demand = constant * speed, self._demand(motion, command)

        def driven(sense: Scalar) -> tuple[Scalar, Scalar, Scalar, Scalar]:
            """Voltage, current, torque and shortfall, while the joint moves in this sense."""
            asked = demand
            if not self.sets_voltage:
                shaft = demand / self._ratio(demand * sense) + drag * speed
                asked = emf + resistance * shaft / constant
            most = min(self.current_limit, self.limit / (self.gear * self.efficiency * constant))
            volts = asked
            if most < math.inf:
                volts = ca.fmin(ca.fmax(asked, emf - resistance * most), emf + resistance * most)
            volts = clipped(volts, supply)
            if self.enable:  # An open winding floats at its own voltage.
                volts, asked = (emf + state.enabled * (each - emf) for each in (volts, asked))
            current = state.current if self.inductance else (volts - emf) / resistance
            shaft = constant * current - drag * speed
            ratio = self._ratio(shaft * sense)
            return volts, current, ratio * shaft, ratio * constant * (asked - volts) / resistance

        # At rest it counts as driving, which takes the more current.
        pushing = state.current if self.inductance and self.sets_voltage else demand
        volts, current, torque, short = driven(ca.if_else(ca.fabs(rate) < _AT_REST, pushing, rate))
        effort = torque
        constraints: list[Armature | DryFriction] = []
        if self.rotor_inertia:
            constraints.append(Armature(self.name, self.gear**2 * self.rotor_inertia))
        if self.efficiency * self._back_efficiency < 1:
            # The gears' loss always opposes the motion, so at rest it is a friction that sticks.
            forwards, backwards = driven(1)[2], driven(-1)[2]
            effort = (forwards + backwards) / 2
            constraints.append(DryFriction(self.name, ca.fabs(backwards - forwards) / 2))
        rates = {}
        outputs = {
            # In mode "torque", the plain name is the input's.
            "net_{effort}" if self.mode == "torque" else "{effort}": Output(torque, "{effort}"),
            "current": Output(current, "A"),
            "terminal_voltage": Output(volts, "V"),
            "power": Output(volts * current, "W"),
            "shortfall": Output(short, "{effort}"),
        }
        if self.inductance:
            rates["current"] = (volts - emf - resistance * current) / self.inductance
            del outputs["current"]
        if self.thermal_time:
            rise = (self.thermal_resistance or 0.0) * resistance * current**2
            settled = (self.ambient or _DATA_SHEET) + rise
            rates["temperature"] = (settled - state.temperature) / self.thermal_time
        return Action(
            efforts={self.name: effort}, constraints=constraints, rates=rates, outputs=outputs
        )

    def _ratio(self, power: Scalar) -> Scalar:
        """The joint's torque for each of the shaft's, by the sign of the power that passes."""
        if self.efficiency * self._back_efficiency == 1:
            return self.gear
        return self.gear * ca.if_else(power >= 0, self.efficiency, 1 / self._back_efficiency)

    def _demand(self, motion: Motion, command: Scalar) -> Scalar:
        """The voltage if the command sets that, and otherwise the torque at the joint."""
        rate = motion.rates[self.name]
        if self.mode == "rate":
            return self.kd * ((command if self.rate is None else self.rate) - rate)
        if self.mode == "position":
            kp, kd = self.voltage_kp or self.kp, self.voltage_kd or self.kd or 0.0
            return kp * (command - motion.joints[self.name]) - kd * rate
        return command
