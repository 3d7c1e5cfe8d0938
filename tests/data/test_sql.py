import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from report.config.source import Source
from report.data import fingerprint_source, read_source
from report.errors import InputError
from report.load import Config

POSTGRES = os.environ.get("MODEL_REPORT_TEST_POSTGRES")
needs_postgres = pytest.mark.skipif(not POSTGRES, reason="MODEL_REPORT_TEST_POSTGRES names no server")


def query(text):
    return Source(url_env="SHOP_URL", query=text)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_URL", f"sqlite:///{tmp_path / 'shop.db'}")
    with closing(sqlite3.connect(tmp_path / "shop.db", isolation_level=None)) as database:
        database.execute("create table orders (code, amount)")
        database.execute("insert into orders values ('007', 1), ('5%:a', 2.125), ('x', null)")
        yield database


def test_a_query_reaches_the_driver_as_it_is_written(shop):
    table = read_source(query("select * from orders where code like '%:a' or code = '007'"))
    assert list(table.labels("code")) == ["007", "5%:a"]
    assert_array_equal(table.numbers("amount"), [1, 2.125])


def test_the_fingerprint_follows_the_result(shop):
    source = query("select * from orders")
    before = fingerprint_source(source)
    assert before == read_source(source, ["code"]).inputs
    shop.execute("update orders set amount = 3 where code = 'x'")
    assert fingerprint_source(source) != before


def test_a_query_cannot_write(shop):
    with pytest.raises(InputError, match="readonly"):
        read_source(query("delete from orders returning code"))
    assert shop.execute("select count(*) from orders").fetchone() == (3,)


@pytest.mark.parametrize(
    ("text", "message"), [("select * from ordres", "no such table: ordres"), ("select 1 as a where 0", "no rows")]
)
def test_a_query_that_gives_nothing(shop, text, message):
    with pytest.raises(InputError, match=message):
        read_source(query(text))


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("", "SHOP_URL is not set"),
        ("hunter2", "does not hold a URL"),
        ("nosuchdb://ann:hunter2@127.0.0.1/shop", "driver is missing"),
        ("postgresql+psycopg://ann:x@hunter2@127.0.0.1/shop", "%40"),
        ("postgresql+psycopg://ann:hunter2/shop", "does not hold a URL"),
        ("sqlite://ann:hunter2@/shop.db?token=hunter2", "the query failed"),
    ],
)
def test_no_message_gives_the_password_away(monkeypatch, url, message):
    monkeypatch.setenv("SHOP_URL", url)
    with pytest.raises(InputError, match=message) as caught:
        read_source(query("select 1"))
    assert "hunter2" not in str(caught.value)


def test_a_url_in_the_place_of_its_variable_is_not_repeated():
    data = {"url_env": "postgresql://ann:hunter2@127.0.0.1/shop", "query": "select 1"}
    with pytest.raises(InputError, match="name of an environment variable") as caught:
        Config(studies={"s": {"kind": "regression", "target": "y", "data": data}})
    assert "hunter2" not in str(caught.value)


@needs_postgres
def test_the_types_of_postgresql(monkeypatch):
    monkeypatch.setenv("SHOP_URL", POSTGRES)
    rows = """select * from (values
        ('007', 1.234::numeric, true, date '2026-04-03', timestamptz '2026-01-01 01:00+01', 9007199254740993, '5%'),
        ('010', 2.345, null, null, timestamptz '2026-07-01 02:00+02', 9007199254740992, 'a:b')
    ) as orders (code, amount, paid, day, moment, serial, note)"""
    table = read_source(query(rows))
    assert list(table.labels("code")) == ["007", "010"]
    assert list(table.labels("serial")) == ["9007199254740993", "9007199254740992"]
    assert list(table.labels("note")) == ["5%", "a:b"]
    assert_array_equal(table.numbers("amount"), [1.234, 2.345])
    assert_array_equal(table.numbers("paid"), [1, np.nan])
    assert_array_equal(table.times("day"), np.array(["2026-04-03", "NaT"], "datetime64[us]"))
    assert_array_equal(table.instants("moment"), np.array(["2026-01-01", "2026-07-01"], "datetime64[us]"))


@needs_postgres
def test_postgresql_is_only_read(monkeypatch):
    monkeypatch.setenv("SHOP_URL", POSTGRES)
    with pytest.raises(InputError, match="read-only transaction"):
        read_source(query("create table orders (code text)"))


@needs_postgres
def test_postgresql_refuses_a_login_without_the_password_showing(monkeypatch):
    from sqlalchemy import make_url

    url = make_url(POSTGRES).set(username="hunter2", password="hunter2")
    monkeypatch.setenv("SHOP_URL", url.render_as_string(hide_password=False))
    with pytest.raises(InputError, match=r"the query failed .*\*\*\*") as caught:
        read_source(query("select 1"))
    assert "hunter2" not in str(caught.value)
