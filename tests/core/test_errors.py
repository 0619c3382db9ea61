import pickle

import pytest

from boundline_core.api import BoundlineError, EffectError, Exit, ModelError


class OutsideError(BoundlineError):
    def __init__(self, count):
        super().__init__(f"{count} too many", code="outside", next_command="boundline status")


def refusal():
    error = EffectError("No.", code="limit_reached")
    error.index = 2
    return error


@pytest.mark.parametrize(
    "error",
    [
        BoundlineError("No.", code="refused", next_command="boundline next", exit_code=Exit.WAITING),
        ModelError("Busy.", code="provider_busy", retry_after=3, billed=True),
        OutsideError(3),
        refusal(),
    ],
    ids=lambda error: type(error).__name__,
)
def test_an_error_survives_pickling(error):
    copy = pickle.loads(pickle.dumps(error))
    assert type(copy) is type(error)
    assert str(copy) == str(error)
    assert vars(copy) == vars(error)
