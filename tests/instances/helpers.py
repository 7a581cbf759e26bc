import pytest

from instances.errors import InputError
from instances.reading import parse


def read(text):
    return parse(text.encode())


def refusal(data):
    """The message with which some text or bytes are refused."""
    with pytest.raises(InputError) as caught:
        parse(data.encode() if isinstance(data, str) else data)
    return str(caught.value)
