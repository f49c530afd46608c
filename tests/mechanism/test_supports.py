import pytest

from cosim import InputError, kit


def test_two_skids_on_one_link_are_refused():
    skids = tuple(kit.Skid("sled", (x, 0, 0), 0.01) for x in (-1, 1))
    with pytest.raises(InputError, match="more than one wheel or skid"):
        kit.Mechanism("sled", (kit.Link("sled"),), skids=skids)
