import pytest

from tests.simulations import SIMULATIONS, simulate


@pytest.mark.parametrize("simulation", SIMULATIONS)
def test_each_figure_is_within_its_target(box, simulation):
    figures = simulate(simulation, box)
    assert figures
    assert [(what, measured) for what, at_most, measured in figures if measured > at_most] == []
