"""Joint releases across three real nodes. STOA_TEST_EVERY_KILL=1 kills at every step, and waits for real leases."""

import io
import json
import os
import random
from contextlib import suppress
from decimal import Decimal

import httpx
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.privacy.queries import HeadCount, Query
from mechanisms.products.registry import find_product
from mechanisms.schema.model import Schema
from mechanisms.trials.local_sale import run_trial
from tests.support.cluster_measures import inertia_ratio_and_f, scaled
from tests.support.machine import real_data
from tests.support.table_measures import binned, k_way_error, read_real, read_synthetic
from tests.system.e2e.market import wait_for
from tests.system.federation.nodes import at_once

ALL_KILLS = bool(os.environ.get("STOA_TEST_EVERY_KILL"))
PRICE = 110
SCHEMA = {
    "fields": [
        {"name": "patient"},
        {"name": "income", "type": "number", "constraints": {"minimum": 0, "maximum": 100_000}},
        {"name": "ward", "type": "string", "constraints": {"enum": list("ABCDEFGHIJ")}},
    ],
    "privacy": {"person": "patient", "maxRowsPerPerson": 1},
}
PLANTED = ("patient-Quillfeather", "48213.7719", "Zanzibar-Hermitage")
PEOPLE = {"a": 1_217, "b": 1_319, "c": 1_423}


def share(nodes, files, schema, **terms):
    """One file at each node. Gives their ids at `a`."""
    own, *theirs = at_once(lambda pair: pair[0].share(pair[1], schema, **terms), zip(nodes, files, strict=True))
    return [own, *map(nodes.a.copy_of, theirs)]


def thirds(frame, by, folder):
    files = [folder / f"third-{number}.csv" for number in range(3)]
    for number, file in enumerate(files):
        frame[pd.qcut(frame[by].astype(float), 3, labels=False) == number].to_csv(file, index=False)
    return files


def place(nodes, datasets, product="clusters", key="", **options):
    order = {"datasets": datasets, "product": product, "epsilon": 1, "options": options}
    return nodes.a.call("buyer", "POST", "orders/", json=order, headers={"Idempotency-Key": key}).json()["id"]


def ended(nodes, order):
    def state():
        body = nodes.a.get("buyer", f"orders/{order}/")
        return body["status"] not in ("awaiting_approval", "queued", "running") and body

    return wait_for(state, "the joint order")


def bought(nodes, datasets, product, name, **options):
    order = ended(nodes, place(nodes, datasets, product, **options))
    assert order["status"] == "delivered", nodes.a.log.read_text()
    return io.BytesIO(nodes.a.download(order["release"], name))


def credits(nodes):
    return Decimal(nodes.a.get("buyer", "wallet/")["available"])


def assert_settled(nodes):
    """Every part has ended on every node, and the statements match line for line."""
    still_open = (
        "SELECT 1 FROM orders_order WHERE kind = 'part' AND status IN ('awaiting_approval', 'queued', 'running')"
    )
    wait_for(lambda: not any(node.sql(still_open) for node in nodes), "every part to end")

    def lines(node, peer, debtor):
        query = "SELECT reference, cents FROM remote_line JOIN orders_order o ON o.id = order_id "
        query += "WHERE o.kind = 'part' AND peer_id = ? AND debtor = ?"
        return set(node.sql(query, node.peers[peer.name].replace("-", ""), debtor))

    for owner in (nodes.b, nodes.c):
        wait_for(lambda o=owner: lines(nodes.a, o, "this_node") == lines(o, nodes.a, "peer"), "equal statements")


def charges(nodes):
    query = "SELECT count(*) FROM ledger_entry WHERE kind = 'charge' AND buyer_id IS NOT NULL"
    return np.array([node.sql(query)[0][0] for node in nodes])


@pytest.fixture(scope="module")
def clinics(_running, tmp_path_factory):
    """A small table at each node, with room for many orders: the files, and their ids at `a`."""
    for node in _running:
        if node.process is None:
            node.start()
    folder, draw = tmp_path_factory.mktemp("clinics"), random.Random(0)
    for name, people in PEOPLE.items():
        rows = [f"{name}{row},{draw.uniform(0, 90_000):.4f},{draw.choice('ABCDEFGHIJ')}" for row in range(people - 1)]
        (folder / f"{name}.csv").write_text("\n".join(["patient,income,ward", ",".join(PLANTED), *rows]))
    files = sorted(folder.iterdir())
    return files, share(_running, files, SCHEMA, epsilon_cap=10)


def test_a_joint_table_is_near_the_single_nodes_and_better_than_any_one_nodes(nodes, tmp_path):
    path, schema_path = real_data("tables/adult")
    schema = Schema.parse(schema_path.read_bytes())
    real = read_real(path, schema)
    files = thirds(real, "age", tmp_path)
    order = place(nodes, share(nodes, files, json.loads(schema_path.read_text())), "synthetic-table", rows=len(real))

    def error(copy):
        return k_way_error(binned(real, schema), binned(read_synthetic(copy), schema), 3)

    def alone(file):
        out = tmp_path / f"from-{file.name}"
        run_trial(find_product("synthetic-table"), file, schema, Decimal(1), Terms(), {"rows": len(real)}, out)
        return error(out / "data.csv")

    single, *one_node = map(alone, [path, *files])
    joint = error(io.BytesIO(nodes.a.download(ended(nodes, order)["release"], "data.csv")))
    print(f"3-way error: joint {joint:.4f}, single {single:.4f}, one node {np.round(one_node, 4)}")
    assert joint <= 1.5 * single
    assert joint < min(one_node)


def test_joint_clusters_are_nearly_as_tight_as_exact_ones(nodes, tmp_path):
    path, schema_path = real_data("tables/magic")
    schema, real = Schema.parse(schema_path.read_bytes()), pd.read_csv(path)
    datasets = share(nodes, thirds(real, schema.columns[0].name, tmp_path), json.loads(schema_path.read_text()))
    centres = scaled(pd.read_csv(bought(nodes, datasets, "clusters", "clusters.csv", k=5)), schema)
    points = scaled(real, schema)
    ratio, _ = inertia_ratio_and_f(points, centres, KMeans(5, n_init=10, random_state=0).fit(points))
    print(f"inertia ratio: {ratio:.3f}")
    assert ratio <= 1.15


def test_joint_statistics_and_regressions_are_of_the_people_at_every_node(nodes, clinics):
    lines = pd.read_csv(bought(nodes, clinics[1], "statistics", "statistics.csv", measures="people,median:income"))
    assert lines.estimate.tolist() == pytest.approx([sum(PEOPLE.values()), 45_000], rel=0.2)
    model = pd.read_csv(bought(nodes, clinics[1], "regression", "coefficients.csv", label="income"))
    assert model.term[:10].tolist() == ["intercept", *(f"ward={ward}" for ward in "BCDEFGHIJ")]


def whole_numbers(value, but):
    if isinstance(value, dict):
        value = [inner for key, inner in value.items() if key not in but]
    if isinstance(value, list):
        return {number for inner in value for number in whole_numbers(inner, but)}
    return {value} if isinstance(value, int) else set()


def leaks(bodies, cells):
    """`cells` pairs each count that was sent with the exact one. Noise leaves a few of them as they were, by chance."""
    found = {"raw value" for body in bodies for value in PLANTED if value.encode() in body}
    messages = [json.loads(body) for body in bodies if body.startswith(b"{")]
    if whole_numbers(messages, but=("values", "queries", "people", "size")) & set(PEOPLE.values()):
        found.add("head count")
    if np.mean([sent == exact for sent, exact in cells]) > 0.2:
        found.add("exact counts")
    return found


@pytest.fixture(scope="module")
def recorded(_running, clinics, tmp_path_factory):
    """Every body that has passed between nodes, and each count in an answer beside the exact one."""
    (files, datasets), schema = clinics, Schema.parse(SCHEMA)
    since = len(_running.links.recording)
    bought(_running, datasets, "synthetic-table", "data.csv")
    bought(_running, datasets, "clusters", "clusters.csv", k=2)
    stored = {file.stem: ingest(file, schema, tmp_path_factory.mktemp("exact")).partitions for file in files}
    cells = [
        (_running.a.get("buyer", f"datasets/{dataset}/")["people"], people)
        for dataset, people in zip(datasets, PEOPLE.values(), strict=True)
    ]
    assert any(sent != exact for sent, exact in cells)
    for exchange in _running.links.recording[since:]:
        if answer := exchange.path == "joint/step" and json.loads(exchange.replies[0].body)["answer"]:
            queries = [Query.from_json(query) for query in exchange.message["step"]["queries"]]
            exact = ThreadMapper.over_files(schema, stored[exchange.target]).sums(queries)
            for sent, sums in zip(answer["values"], exact, strict=True):
                cells += zip(sent, sums.ravel().tolist(), strict=True)
    assert len(cells) > 200
    return [part.body for exchange in _running.links.recording for part in (exchange, *exchange.replies)], cells


def test_the_traffic_holds_no_raw_value_and_no_exact_count(nodes, recorded):
    assert leaks(*recorded) == set()


def test_the_same_check_catches_a_raw_row_a_head_count_and_answers_without_noise(nodes, clinics, recorded):
    bodies, cells = recorded
    assert leaks([*bodies, clinics[0][1].read_bytes()], cells) == {"raw value"}
    assert leaks([*bodies, json.dumps({"listing": {"rows": PEOPLE["b"]}}).encode()], cells) == {"head count"}
    assert leaks(bodies, [(exact, exact) for _, exact in cells]) == {"exact counts"}


GREEDY = """
import time
from marketplace.federation.joint import asking
from marketplace.orders.models import Order
from mechanisms.joint.steps import Step

part = Order.objects.get(joint=ORDER, dataset=DATASET)
for number, query, units in STEPS:
    try:
        while not (answer := asking.ask(part, Step(number=number, queries=[query], units=[units]))):
            time.sleep(0.1)
        print(answer.values)
    except Exception as refusal:
        print(refusal)
"""


def test_a_node_that_asks_for_more_or_asks_again_learns_nothing_more(nodes, clinics):
    files, datasets = clinics
    before, charged = credits(nodes), charges(nodes)
    order = place(nodes, [datasets[1], nodes.a.list(files[0], SCHEMA, approval="manual")])
    approved = "SELECT id FROM orders_order WHERE joint_id = ? AND status = 'queued'"
    ((part,),) = wait_for(lambda: nodes.a.sql(approved, order.replace("-", "")), "b to hold its part")
    count, paid = HeadCount().to_json(), Terms().cost(Decimal(1)).units
    little = paid // 10**6  # so much noise that a second draw would differ
    steps = [
        (0, count, paid + 1, "more budget than was paid"),
        (0, count | {"sensitivity": 0}, little, "Query 1 is refused"),
        (0, count, little, "[["),
        (0, count, little, "[["),
        (0, count, little + 1, "already answered a different query"),
        (1, count, paid - little + 1, "more budget than was paid"),
        (2, count, little, "out of turn"),
        (1, count, paid - little, "[["),
        (2, count, little, "more budget than was paid"),
    ]
    given = f"ORDER, DATASET, STEPS = {(order, datasets[1], [step[:3] for step in steps])!r}"
    heard = nodes.a.python(given + GREEDY).splitlines()
    for step, line in zip(steps, heard, strict=True):
        assert step[3] in line
    assert heard[2] == heard[3]

    nodes.a.call("buyer", "POST", f"orders/{order}/cancel/")
    assert_settled(nodes)
    statement = f"peers/{nodes.b.peers['a']}/statement/"
    wait_for(lambda: Decimal(nodes.b.get("admin", statement)["credit"]["unpaid"]) == PRICE, "b to count its answers")
    assert nodes.b.sql("SELECT cents FROM remote_line WHERE reference = ?", part) == []
    assert (credits(nodes), list(charges(nodes) - charged)) == (before, [0, 1, 0])


def test_nodes_whose_workers_all_coordinate_still_answer_each_other(nodes, clinics):
    at_a = clinics[1][:2]
    ((at_b,),) = nodes.a.sql("SELECT remote_id FROM datasets_dataset WHERE id = ?", at_a[1].replace("-", ""))
    wanted = [(nodes.a, at_a), (nodes.b, [nodes.b.copy_of(at_a[0]), at_b])] * 2
    order = {"product": "clusters", "epsilon": 0.5, "options": {"k": 2}}
    placed = [(n, n.call("buyer", "POST", "orders/", json=order | {"datasets": ids}).json()["id"]) for n, ids in wanted]
    for node, order in placed:
        wait_for(lambda n=node, o=order: n.get("buyer", f"orders/{o}/")["status"] == "delivered", "every order")


def is_step(number):
    return lambda exchange: exchange.message["step"]["number"] == number


def has_answer(reply):
    return reply and json.loads(reply.body).get("answer")


MOMENTS = {
    "placed": ("orders", lambda exchange: exchange.path == "orders", bool),
    "confirmed": ("joint/confirm", bool, bool),
    "charged": ("joint/step", is_step(0), bool),
    "first answer": ("joint/step", is_step(0), has_answer),
    "later answer": ("joint/step", is_step(1), has_answer),
    "closed": ("orders/cancel", bool, bool),
}
KILLS = [(victim, moment) for victim in "ab" for moment in MOMENTS]


@pytest.mark.parametrize(("victim", "moment"), KILLS if ALL_KILLS else [("a", "first answer"), ("b", "charged")])
def test_killing_the_asker_or_an_owner_ends_in_one_delivery(nodes, clinics, victim, moment):
    """The owner acts on the message, and the victim dies before the reply arrives."""
    path, applies, is_the_moment = MOMENTS[moment]
    node, killed, before, charged = getattr(nodes, victim), [], credits(nodes), charges(nodes)
    assert_settled(nodes)

    def kill(exchange):
        reply = exchange.deliver()
        if killed or not is_the_moment(reply):
            return reply
        node.kill()
        killed.append(exchange)

    with nodes.links.intercept(path, kill, source="a", target="b", when=applies, times=None):
        with suppress(httpx.TransportError):
            place(nodes, clinics[1], key=victim + moment, k=2)
        wait_for(lambda: killed, "the moment")
    if not ALL_KILLS:
        node.sql("UPDATE jobs_job SET leased_until = NULL, due_at = NULL")
    node.start()
    order = place(nodes, clinics[1], key=victim + moment, k=2)

    def is_over():
        if not ALL_KILLS:
            nodes.a.sql("UPDATE jobs_job SET due_at = NULL WHERE postponements > 0")
        return nodes.a.get("buyer", f"orders/{order}/")["status"] in ("delivered", "failed", "rejected", "expired")

    wait_for(is_over, "the joint order")
    assert ended(nodes, order)["status"] == "delivered"
    assert_settled(nodes)
    assert (before - credits(nodes), list(charges(nodes) - charged)) == (3 * PRICE, [1, 1, 1])
    if ALL_KILLS or victim == "b":
        nodes.verify()
