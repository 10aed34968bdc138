"""Computing a model's matrices from other parameters, which training then moves."""

from torch.nn.utils import parametrize


def reweight(model, parametrisation):
    """`parametrisation` takes a matrix and gives the module that will compute it."""
    for sublayer in model.sublayers:
        for name in ("inner", "outer"):
            parametrize.register_parametrization(sublayer, name, parametrisation(getattr(sublayer, name)))
        sublayer.forward = parametrize.cached()(sublayer.forward)  # a pass reads each matrix several times
