import pytest

from geointerp.methods.registry import Method, trainable


@pytest.fixture
def prior():
    return Method(trainable("survey"), "cpu").neural_network()


@pytest.fixture
def spin_prior():
    return Method(trainable("stations"), "cpu").neural_network()
