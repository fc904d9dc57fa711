import pytest

from tests.faults.faults import OF_STORE, suffer

ALSO_ON_SQLITE = ["consumer killed after commit", "scheduler killed after switch"]


@pytest.mark.parametrize("fault", OF_STORE["redis"])
@pytest.mark.parametrize("rig", ["redis"], indirect=True)
def test_counts_on_redis_are_exact_after(rig, fault):
    suffer(rig, fault)


@pytest.mark.parametrize("fault", OF_STORE["cluster"])
@pytest.mark.parametrize("rig", ["cluster"], indirect=True)
def test_counts_on_a_cluster_are_exact_after(rig, fault):
    suffer(rig, fault)


@pytest.mark.parametrize("fault", [*OF_STORE["sqlite"], *ALSO_ON_SQLITE])
@pytest.mark.parametrize("rig", ["sqlite"], indirect=True)
def test_counts_on_sqlite_are_exact_after(rig, fault):
    suffer(rig, fault)
