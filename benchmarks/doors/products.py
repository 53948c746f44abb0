"""Each product through `stoa try`, REST and the client, beside DuckDB reading the same CSV file."""

import json
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product as every

from benchmarks.doors import data, saving
from benchmarks.doors.checkouts import Table, floor
from benchmarks.doors.nodes import running_node
from benchmarks.processes import STOA

EPSILON = 1
_TERMS = {"epsilon_cap": 10, "buyer_share": 1, "approval": "automatic", "fresh_budget": True}
_READ = """import duckdb, sys; duckdb.sql(f"SELECT max(COLUMNS(*)) FROM '{sys.argv[1]}'").fetchall()"""
_POLL_SECONDS = 0.05
_CLIENT = """
import json, pathlib, stoa, sys
market, given = stoa.Market(*sys.argv[1:3], progress=False), json.loads(sys.argv[3])
"""
_UPLOAD = "market.upload(**given | {name: pathlib.Path(given[name]) for name in given.keys() & {'file', 'places'}})"
_BUY = "market.dataset(given.pop('dataset')).buy(**given).download(sys.argv[4])"


@dataclass(frozen=True)
class Case:
    product: str
    make: Callable = data.members
    options: dict = field(default_factory=dict)


CASES = {
    "statistics": Case("statistics", options={"by": "town", "measures": "rows,mean:spend,median:age"}),
    "regression": Case("regression", options={"label": "gone"}),
    "clusters": Case("clusters", options={"k": 5}),
    "decision-tree": Case("decision-tree", options={"label": "gone"}),
    "attribute-ranking": Case("attribute-ranking", options={"label": "gone"}),
    "synthetic-table": Case("synthetic-table"),
    "histories": Case("synthetic-table", data.visits),
    "synthetic-mobility": Case("synthetic-mobility", data.locations),
    "dp-where": Case("synthetic-mobility", data.locations, {"method": "dp-where"}),
    "zone-counts": Case("zone-counts", data.locations),
    "lbs-cache": Case("lbs-cache", data.locations),
}


class Input:
    def __init__(self, given, folder):
        folder.mkdir()
        self.schema, self.schema_file, self.out = given.schema, folder / "schema.json", folder / "out"
        self.schema_file.write_text(json.dumps(given.schema))
        tables = {"file": given.rows} | ({"places": given.places} if given.places else {})
        self.files = {name: folder / f"{name}.csv" for name in tables}
        for name, rows in tables.items():
            saving.csv(rows, self.files[name])
        self.floor = floor(_READ, self.files["file"])

    def new_folder(self):
        shutil.rmtree(self.out, ignore_errors=True)
        return self.out


def _try(case, given, checkout):
    words = [case.product, given.files["file"], "--schema", given.schema_file, "--epsilon", EPSILON]
    words += [f"--set={name}={value}" for name, value in case.options.items()]
    if case.product == "lbs-cache":
        words += ["--places", given.files["places"]]
    return checkout.run(STOA, "try", *words, "--out", given.new_folder())


class Rest:
    """Every listing has a ledger of its own, so no order builds on another's answers."""

    def __init__(self, nodes):
        self.nodes, self.listed = nodes, {}

    def list(self, given, checkout):
        node = self.nodes[checkout]
        cost = node.cost_of(partial(self._upload, node.market, given, checkout))
        self.listed[given, checkout] = node.market.call("provider", "GET", "datasets/").json()["results"][0]["id"]
        return cost

    def buy(self, case, given, checkout):
        if (given, checkout) not in self.listed:
            raise RuntimeError("Nothing was listed through this door.")
        order = {"dataset": self.listed[given, checkout], "product": case.product, "epsilon": EPSILON}
        node = self.nodes[checkout]
        return node.cost_of(partial(self._order, node.market, order, case.options, given, checkout))

    def _upload(self, market, given, checkout):
        form = _TERMS | {"title": "Doors", "schema": json.dumps(given.schema)}
        files = {name: (file.name, file.read_bytes()) for name, file in given.files.items()}
        with market.client("provider") as provider:
            _made(provider, "datasets/", "listed", data=form, files=files)

    def _order(self, market, order, options, given, checkout):
        with market.client("buyer") as buyer:
            _answer(buyer.post("quotes/", json=order | {"options": options}))
            release = f"releases/{_made(buyer, 'orders/', 'delivered', json=order | {'options': options})['release']}/"
            for file in _answer(buyer.get(release))["files"]:
                buyer.get(f"{release}files/{file['name']}").raise_for_status()


class Client(Rest):
    """Each call is a program of its own, so its time includes starting Python."""

    def _upload(self, market, given, checkout):
        fields = _TERMS | {"title": "Doors", "schema": given.schema} | {k: str(v) for k, v in given.files.items()}
        return checkout.python(_CLIENT + _UPLOAD, market.url, market.tokens["provider"], json.dumps(fields))

    def _order(self, market, order, options, given, checkout):
        words = market.url, market.tokens["buyer"], json.dumps(order | options), given.new_folder()
        return checkout.python(_CLIENT + _BUY, *words)


def _answer(response):
    if not response.is_success:
        raise RuntimeError(response.text)
    return response.json()


def _made(client, collection, status, **request):
    made = _answer(client.post(collection, **request))
    while made["status"] in ("ingesting", "queued", "running"):
        time.sleep(_POLL_SECONDS)
        made = _answer(client.get(f"{collection}{made['id']}/"))
    if made["status"] != status:
        raise RuntimeError(json.dumps(made))
    return made


SERVED = {"rest": ("REST", Rest), "client": ("The client", Client)}


def time_products(doors, names, sizes, checkouts, folder):
    """An untimed small order comes first at each door, since a product is compiled once and loaded once."""
    cases, makers = {name: CASES[name] for name in names}, dict.fromkeys(CASES[name].make for name in names)
    saved = cache(lambda make, rows: Input(make(rows), folder / f"{make.__name__}-{rows}"))

    def warm_up(measure, *arguments):
        for checkout in checkouts:
            with suppress(RuntimeError):  # the timed run reports it
                measure(*arguments, checkout)

    def add_orders(table, measure):
        for (name, case), rows in every(cases.items(), sizes):
            given = saved(case.make, rows)
            table.add([name, f"{rows:,}"], given.floor, partial(measure, case, given))

    if "try" in doors:
        for case in cases.values():
            warm_up(_try, case, saved(case.make, sizes[0]))
        add_orders(Table("`stoa try`", ["Product", "Rows"], checkouts), _try)
    if not (served := [SERVED[door] for door in doors if door in SERVED]):
        return
    with ExitStack() as running:
        nodes = {each: running.enter_context(running_node(each, folder / str(at))) for at, each in enumerate(checkouts)}
        first = Rest(nodes)
        for make in makers:
            warm_up(first.list, saved(make, sizes[0]))
        for case in cases.values():
            warm_up(first.buy, case, saved(case.make, sizes[0]))
        for title, kind in served:
            door, table = kind(nodes), Table(title, ["Listing or product", "Rows"], checkouts)
            for make, rows in every(makers, sizes):
                given = saved(make, rows)
                table.add([f"listing {make.__name__}", f"{rows:,}"], given.floor, partial(door.list, given))
            add_orders(table, door.buy)
