"""The client against a stand-in for a market that is busy, broken or misbehaves."""

import hashlib
import json
import subprocess
import sys
import time
from contextlib import ExitStack
from email.utils import formatdate
from html.parser import HTMLParser

import pandas
import pytest

import stoa
from tests.support.loopback import Answer, serving
from tests.support.machine import CHECKOUT

CONTENT = b"n\n" + b"".join(b"%d\n" % number for number in range(100))
MARKUP = '<img src=x onerror="alert(1)">$x$\x1b[2J'
WALLET = {"available": "5.00", "held": "0.00", "earned": "0.00"}
COMMON = {"id": "one", "product": "statistics", "options": {"by": [MARKUP]}, "epsilon": 1, "licence": MARKUP}
DATASET = COMMON | dict.fromkeys(["title", "description", "provider"], MARKUP)
DATASET |= {"status": "listed", "kind": "table", "people": 9, "version": 1, "base_price": "1", "price_per_epsilon": "2"}
DATASET |= {"schema": {"fields": [{"name": MARKUP, "description": MARKUP, "constraints": {"enum": [MARKUP]}}]}}
ORDER = COMMON | {"status": "queued", "price": "3.00", "buyer": MARKUP, "reason": MARKUP, "message": MARKUP}
QUOTE = ORDER | {"fits": True, "needs_approval": False, "largest_order_epsilon": 1, "earlier_orders": []}
QUOTE |= {"expected_error": {"explanation": MARKUP}}


def as_json(body, status=200, **headers):
    return Answer(json.dumps(body).encode(), status, {"Content-Type": "application/json", **headers})


def in_turn(*answers):
    left = iter(answers)
    return lambda call: next(left)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    monkeypatch.setattr("stoa.connection.sleep", (taken := []).append)
    return taken


@pytest.fixture
def stand_in():
    def start(answer, **settings):
        server = stack.enter_context(serving(answer))
        return stack.enter_context(stoa.Market(server.url, "secret", **{"progress": False} | settings)), server.calls

    with ExitStack() as stack:
        yield start


@pytest.fixture
def release_of(stand_in):
    def start(send=lambda call: Answer(CONTENT), name="data.csv", url="", **settings):
        file = {"name": name, "size": len(CONTENT), "sha256": hashlib.sha256(CONTENT).hexdigest(), "url": url}
        listed = as_json(COMMON | {"files": [file], "delta": 0, "version": 1})
        market, calls = stand_in(lambda call: send(call) if "/files/" in call.path else listed, **settings)
        return market.release("one"), calls

    return start


def rest_of(call, cut_at=None):
    start = int(call.headers.get("Range", "bytes=0-")[6:-1])
    return Answer(CONTENT[start:], 206 if start else 200, cut_at=cut_at)


def test_importing_it_loads_neither_pandas_nor_the_server():
    command = [sys.executable, "-c", "import stoa, sys; print(*sys.modules)"]
    loaded = set(subprocess.check_output(command, cwd=CHECKOUT / "client/src", text=True).split())
    assert loaded & {"stoa", "pandas", "numpy", "django", "marketplace", "mechanisms"} == {"stoa"}


def test_without_pandas_a_data_frame_names_the_extra(release_of, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    monkeypatch.delitem(sys.modules, "stoa.frames", raising=False)
    monkeypatch.delattr(stoa, "frames", raising=False)
    with pytest.raises(ModuleNotFoundError, match=r"stoa-client\[pandas\]"):
        release_of()[0].to_pandas()


def test_retry_after_is_honoured_as_seconds_or_a_date(stand_in, pauses):
    busy = as_json({"detail": "Slow down."}, 429, **{"Retry-After": "7"})
    down = Answer(b"<html>", 503, {"Retry-After": formatdate(time.time() + 200, usegmt=True)})
    market, _ = stand_in(in_turn(busy, down, as_json(WALLET)))
    assert market.wallet()["available"] == 5
    assert pauses[0] == 7
    assert 60 < pauses[1] <= 200


def test_a_long_retry_after_is_told_at_once_and_retries_end(stand_in, pauses):
    with pytest.raises(stoa.RateLimited, match="Come back later") as limited:
        stand_in(in_turn(as_json({"detail": "Come back later."}, 429, **{"Retry-After": "3600"})))[0].wallet()
    assert (limited.value.retry_after, pauses) == (3600, [])
    market, calls = stand_in(lambda call: None, retries=3)
    with pytest.raises(stoa.Unreachable):
        market.wallet()
    assert len(calls) == 4


def test_too_few_credits_are_stated_and_not_retried(stand_in):
    market, _ = stand_in(in_turn(as_json({"detail": "Top up.", "price": "110.00", "available": "5.00"}, 402)))
    with pytest.raises(stoa.InsufficientCredits, match="Top up") as short:
        market.wallet()
    assert short.value.price - short.value.available == 105


def test_a_site_that_is_no_market_is_named(stand_in):
    with pytest.raises(stoa.BadAnswer, match="Check the address"):
        stand_in(in_turn(Answer(b"<html>")))[0].wallet()


@pytest.mark.parametrize(
    ("url", "token"),
    [("127.0.0.1:8000", "t"), ("http://me:pw@127.0.0.1", "t"), *(("http://127.0.0.1", t) for t in ("", None, "a\nb"))],
)
def test_a_bad_address_or_token_is_refused_before_any_call(url, token):
    with pytest.raises(ValueError, match=r"The (address|token) must be"):
        stoa.Market(url, token)


def test_the_token_goes_to_no_host_that_an_answer_or_a_proxy_setting_names(stand_in, release_of, monkeypatch):
    with serving(lambda call: Answer(CONTENT)) as other:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        first = as_json({"results": [DATASET], "next": other.url})
        market, calls = stand_in(in_turn(first, as_json({"results": [DATASET, DATASET | {"id": "two"}], "next": None})))
        assert [each.id for each in market.datasets(q="a&b")] == ["one", "two"]
        assert calls[1].path == "/api/v1/datasets/?q=a%26b&page=2&page_size=200"
        assert release_of(url=other.url)[0].read("data.csv") == CONTENT
        with pytest.raises(stoa.BadAnswer, match="redirects"):
            release_of(lambda call: Answer(b"", 307, {"Location": other.url}))[0].read("data.csv")
    assert other.calls == []
    assert calls[0].headers["Authorization"] == "Bearer secret"
    assert "secret" not in repr(market)


@pytest.mark.parametrize("name", ["../out.csv", "{tmp}/out.csv", "..\\out.csv", "..", "", "C:x", ".profile", "NUL.csv"])
def test_a_file_name_cannot_leave_the_folder(name, release_of, tmp_path):
    with pytest.raises(stoa.BadAnswer, match="not a plain file name"):
        release_of(name=name.format(tmp=tmp_path))[0].download(tmp_path / "in")
    assert [*tmp_path.iterdir()] == []


def test_a_download_goes_on_after_each_break_while_it_gets_further(release_of, tmp_path):
    heard = []
    release, calls = release_of(lambda call: rest_of(call, 100), retries=1, progress=heard.append)
    assert [path.read_bytes() for path in release.download(tmp_path).iterdir()] == [CONTENT]
    assert [call.headers.get("Range") for call in calls[2:]] == [None, "bytes=100-", "bytes=200-"]
    shares = [each.share for each in heard if each.task == "Downloading data.csv"]
    assert 0 < shares[0] < shares[-1] == 1


@pytest.mark.parametrize(
    ("left", "send", "ranges"),
    [
        (CONTENT[:50], rest_of, ["bytes=50-"]),
        (CONTENT[:50], lambda call: Answer(CONTENT), ["bytes=50-"]),
        (b"other", rest_of, ["bytes=5-", None]),
        (CONTENT * 2, rest_of, [None]),
    ],
    ids=["its own", "a market without ranges", "another file's", "a longer file's"],
)
def test_a_part_from_an_earlier_run_is_used_if_it_can_be(left, send, ranges, release_of, tmp_path):
    (tmp_path / ".data.csv.part").write_bytes(left)
    release, calls = release_of(send)
    release.download(tmp_path)
    assert [path.read_bytes() for path in release.download(tmp_path).iterdir()] == [CONTENT]
    assert [call.headers.get("Range") for call in calls if "/files/" in call.path] == ranges


@pytest.mark.parametrize("sent", [CONTENT[::-1], CONTENT[:-1], CONTENT * 2], ids=["changed", "short", "long"])
def test_a_file_that_fails_its_checksum_is_not_kept(sent, release_of, tmp_path):
    with pytest.raises(stoa.ChecksumMismatch, match=r"data\.csv"):
        release_of(lambda call: Answer(sent))[0].download(tmp_path)
    assert [*tmp_path.iterdir()] == []


def test_a_users_own_file_is_replaced_only_if_they_say_so(release_of, tmp_path):
    (own := tmp_path / "data.csv").write_text("mine")
    release, _ = release_of()
    with pytest.raises(FileExistsError, match="overwrite=True"):
        release.download(tmp_path)
    assert own.read_text() == "mine"
    release.download(tmp_path, overwrite=True)
    assert own.read_bytes() == CONTENT


def trading(call):
    return as_json(QUOTE if "quotes" in call.path else DATASET if "datasets" in call.path else ORDER)


def test_a_purpose_is_sent_only_if_given(stand_in):
    market, calls = stand_in(trading)
    shop = market.dataset("one")
    for stated in ({}, {"purpose": "Planning"}):
        shop.quote("statistics", epsilon=1, **stated).order()
        shop.quote("statistics", epsilon=1).order(**stated)
        shop.subscribe("statistics", epsilon=1, **stated)
    bodies = [json.loads(call.body) for call in calls if "Idempotency-Key" in call.headers]
    assert [body.get("purpose", "absent") for body in bodies] == ["absent"] * 3 + ["Planning"] * 3
    assert len({call.headers.get("Idempotency-Key") for call in calls} - {None}) == 6


def test_a_frames_named_index_is_uploaded_since_it_may_be_the_person(stand_in, tmp_path):
    market, calls = stand_in(trading)
    market.upload(pandas.DataFrame({"customer": [7, 7], "amount": [1, 2]}).set_index("customer"), title="Visits")
    (sent := tmp_path / "sent").write_bytes(
        calls[0].body[calls[0].body.index(b"PAR1") : calls[0].body.rindex(b"\r\n--")]
    )
    assert pandas.read_parquet(sent).to_dict("list") == {"customer": [7, 7], "amount": [1, 2]}


def test_users_text_stays_text_in_a_notebook_and_a_terminal(stand_in, release_of, capsys):
    market, _ = stand_in(trading, progress=True)
    shop = market.dataset("one").wait()
    listed = stand_in(in_turn(as_json({"results": [DATASET], "next": None})))[0].datasets()
    quote, standing = shop.quote("statistics", epsilon=1), shop.subscribe("statistics", epsilon=1)
    for shown in (shop, listed, quote, quote.order(), standing, release_of()[0]):
        tags, texts, page = set(), [], HTMLParser()
        page.handle_starttag, page.handle_data = lambda tag, _, tags=tags: tags.add(tag), texts.append
        page.feed(shown._repr_html_())
        assert tags == {"table", "thead", "tbody", "tr", "th", "td"}
        assert '<img src=x onerror="alert(1)">$x$' in "".join(texts)
        assert "mathjax_ignore" in shown._repr_html_()
        assert "\x1b" not in repr(shown)
    progress = capsys.readouterr().err
    assert "$x$" in progress
    assert "\x1b" not in progress + str(stoa.StoaError(MARKUP))
