import pytest

from geointerp.methods.pdg.network import PdgNetwork
from geointerp.methods.pdg.settings import PdgSettings


@pytest.fixture
def prior():
    pytest.importorskip("safetensors")
    from geointerp.modelfile import PRIOR, load_model

    model = load_model(PRIOR)
    network = PdgNetwork(PdgSettings(**model.settings))
    network.load_state_dict(model.weights)
    return network
