import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from aiohttp import web

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.web.address import TOKEN_VARIABLE, choose_token, links, parse_address
from edge_nsvm.web.server import Server


@pytest.fixture(autouse=True)
def no_fixed_token(monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)


def serve(address="0"):
    async def answer(request):
        return web.Response(text="private")

    app = web.Application()
    app.add_routes([web.get("/", answer), web.route("*", "/data", answer)])
    return closing(Server(address, app))


def port_of(server):
    return urlsplit(server.links[0]).port


def ask(server, path="/data", method="GET", **headers):
    with closing(HTTPConnection("127.0.0.1", port_of(server), timeout=60)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        assert (b"private" in response.read()) == (response.status == 200)
        return response


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("8080", ("127.0.0.1", 8080)), ("0.0.0.0:80", ("0.0.0.0", 80)), ("[::1]:1", ("::1", 1))],
)
def test_a_port_alone_means_loopback(typed, meant):
    assert parse_address(typed) == meant


@pytest.mark.parametrize("typed", ["", ":80", "0.0.0.0", "65536", "photos/", "http://a:1", "²"])
def test_a_mistyped_address_shows_the_form(typed):
    with pytest.raises(EdgeNsvmError, match="HOST:PORT"):
        parse_address(typed)


def test_a_port_in_use_is_named():
    with serve() as first, pytest.raises(EdgeNsvmError, match=f"{port_of(first)}: .*in use"):
        serve(str(port_of(first)))


def test_without_a_token_only_loopback_names_are_answered():
    with serve() as server:
        assert server.links == [f"http://127.0.0.1:{port_of(server)}/"]
        for host in ("localhost:9000", "[::1]:80", "127.0.0.1"):
            assert ask(server, Host=host).status == 200
        for host in ("other.example", "127.0.0.1.other.example", "localhost.example:80"):
            assert ask(server, Host=host, Origin=f"http://{host}").status == 403


def test_other_sites_can_link_to_the_page_but_not_post_read_or_frame():
    with serve() as server:
        own = f"http://127.0.0.1:{port_of(server)}"
        assert ask(server, method="POST", Origin=own).status == 200
        assert ask(server, method="POST").status == 403
        for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
            assert ask(server, method="POST", Origin=origin).status == 403
            assert ask(server, Origin=origin).status == 403
        assert ask(server, **{"Sec-Fetch-Site": "same-site"}).status == 403
        page = ask(server, "/", **{"Sec-Fetch-Site": "cross-site"})
    assert page.status == 200
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert page.headers["Cross-Origin-Resource-Policy"] == "same-origin"


def test_beyond_loopback_the_printed_link_is_the_only_way_in(caplog):
    caplog.set_level("INFO")
    with serve("0.0.0.0:0") as server:
        assert all(link in caplog.text and "0.0.0.0" not in link for link in server.links)
        for path in ("/", "/data", "/?token=", "/?token=wrong", "/?token=%E7%8C%AB"):
            assert ask(server, path).status == 403
        cookie = ask(server, f"/?{urlsplit(server.links[0]).query}").headers["Set-Cookie"]
        assert "HttpOnly" in cookie
        pair = cookie.partition(";")[0]
        assert ask(server, Cookie=pair, Host="pi.local").status == 200
        assert ask(server, Cookie=pair[:-1]).status == 403
        assert ask(server, method="POST", Cookie=pair, Origin="http://other.example").status == 403


def test_a_token_is_new_each_time_unless_the_environment_fixes_one(monkeypatch):
    assert choose_token("::") != choose_token("::")
    monkeypatch.setenv(TOKEN_VARIABLE, "a" * 16)
    assert links("::1", 80, choose_token("::1")) == [f"http://[::1]:80/?token={'a' * 16}"]
    monkeypatch.setenv(TOKEN_VARIABLE, "short")
    with pytest.raises(EdgeNsvmError, match=TOKEN_VARIABLE):
        choose_token("::")


def test_a_browser_that_tries_https_leaves_no_traceback(caplog):
    with serve() as server, socket.create_connection(("127.0.0.1", port_of(server))) as client:
        client.sendall(b"\x16\x03\x01\x02\x00\x01\r\n\r\n")
        assert b"400" in client.recv(100)
    assert not any(record.exc_info for record in caplog.records)
