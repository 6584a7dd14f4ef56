"""Keeps other sites, and people without the link, from reading or changing anything."""

import hmac
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from edge_nsvm.web.address import is_loopback

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_COOKIE_AGE_S = 365 * 24 * 3600


def guard(app: web.Application, port: int, token: str | None) -> None:
    """Without a token, `app` answers only under a loopback name."""
    # Browsers do not keep one host's cookies apart by port.
    cookie = f"edge-nsvm-{port}"

    def is_token(text: str) -> bool:
        return token is not None and text.isascii() and hmac.compare_digest(text, token)

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        if _from_another_site(request):
            raise web.HTTPForbidden(text="Other sites may not use this page.")
        has_link = request.path.endswith("/") and is_token(request.query.get("token", ""))
        if token is None:
            # A site can point its own name at 127.0.0.1, but cannot send another name.
            if not is_loopback(_host_name(request)):
                raise web.HTTPForbidden(text="Open this page as localhost or 127.0.0.1.")
        elif not has_link and not is_token(request.cookies.get(cookie, "")):
            raise web.HTTPForbidden(text="Open the link that edge-nsvm printed, with its token.")
        response = await handler(request)
        if token and has_link:
            response.set_cookie(cookie, token, max_age=_COOKIE_AGE_S, httponly=True, samesite="Lax")
        return response

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    app.middlewares.insert(0, admit)
    app.on_response_prepare.append(add_headers)


def _from_another_site(request: web.Request) -> bool:
    reads = request.method in ("GET", "HEAD")
    if (origin := request.headers.get("Origin")) is not None:
        return origin not in (f"http://{request.host}", f"https://{request.host}")
    # Browsers name the origin of every post. A link on any site may lead to the page itself.
    site = request.headers.get("Sec-Fetch-Site", "none")
    return not reads or (not request.path.endswith("/") and site not in ("same-origin", "none"))


def _host_name(request: web.Request) -> str:
    try:
        return urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""
    except ValueError:
        return ""
