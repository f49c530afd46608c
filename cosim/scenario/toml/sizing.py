"""`[sizing]`."""

from collections.abc import Mapping

from cosim.analysis.sizing import SizingRequest
from cosim.base.errors import unknown
from cosim.base.section import Section


def read_sizing(
    top: Section, metrics: Mapping[str, str], duration: float, rate: float
) -> SizingRequest:
    """`rate` [Hz] is that at which the run is sampled."""
    table = top.table("sizing")
    table.only(["spectra", "spectra_from", "spectra_above"])
    spectra = tuple(dict.fromkeys(table.texts("spectra", ())))
    for name in spectra:
        if f"{name}_frequency" not in metrics:
            known = [m.removesuffix("_frequency") for m in metrics if m.endswith("_frequency")]
            raise table.error("spectra", str(unknown("signal", name, known)))
    start = table.number("spectra_from", "s", 0.0, "non-negative")
    if start >= duration:
        message = f"the run ends at {duration:g} s. Give an earlier time, or lengthen the run."
        raise table.error("spectra_from", message)
    above = table.number("spectra_above", "Hz", 0.0, "non-negative")
    if above >= rate / 2:
        message = f"samples at {rate:g} Hz show nothing above {rate / 2:g} Hz. Raise record.rate."
        raise table.error("spectra_above", message)
    return SizingRequest("sizing" in top, spectra, start, above)
