import pytest

from tests.faults.faults import KILLS, OTHERS, STALLS, suffer


@pytest.mark.parametrize("fault", KILLS | STALLS | OTHERS)
@pytest.mark.parametrize("rig", ["redis"], indirect=True)
def test_counts_are_exact_after(rig, fault):
    suffer(rig, fault)
