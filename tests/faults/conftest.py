import pytest

pytest.register_assert_rewrite("tests.faults.rig", "tests.faults.faults")


@pytest.fixture(scope="module")
def rig(request, kafka, tmp_path_factory):
    """One board suffers a file's faults in turn. Parametrize it indirectly with its store."""
    from tests.faults.rig import Rig

    with Rig(kafka, tmp_path_factory.mktemp(request.param), request.param) as running:
        yield running
