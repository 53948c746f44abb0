import httpx
import pytest

from mechanisms.downloads import Allowance


def answer(*chunks):
    return httpx.Response(200, content=iter(chunks))


def test_answers_share_an_allowance_to_the_byte():
    allowance = Allowance(5, OverflowError())
    assert list(allowance.chunks(answer(b"ab", b"c"))) == [b"ab", b"c"]
    second = allowance.chunks(answer(b"de", b"f"))
    assert next(second) == b"de"
    with pytest.raises(OverflowError):
        next(second)
