"""libcurl's errors in our own words. Its messages are not quoted, since they may name the proxy."""

import errno
import os
import re

from siftwell.base.patterns import lazy_regex
from siftwell.fetch.messages import CUT_SHORT, Failure, Outgoing
from siftwell.fetch.multi import CurlCode, CurlError

UNSENDABLE = Failure("the URL or a header cannot be sent over HTTP", transient=False)
_UNVERIFIED = lazy_regex(r"(?:problem|verify result): ([^(]+)")
_OWN_AUTHORITY = "name a PEM file that holds it in SSL_CERT_FILE"


def failure_of(error: CurlError, request: Outgoing, *, has_head: bool, os_error: int, tunnel: int) -> Failure:
    """The failure for a libcurl error. `tunnel` is the status with which a proxy answered CONNECT, or 0."""
    match error.code:
        case CurlCode.OPERATION_TIMEDOUT:
            why = f"no whole reply within {request.policy.timeout:g} s"
            why += " through the proxy" if request.proxy else ""
        case _ if tunnel >= 300:
            why = f"the proxy answered HTTP {tunnel}"
        case CurlCode.PEER_FAILED_VERIFICATION:
            return Failure(f"the TLS certificate is not trusted: {_why_untrusted(error.message)}", False)
        case CurlCode.SSL_CACERT_BADFILE:
            where = os.environ.get("SSL_CERT_FILE")
            mend = (
                f"SSL_CERT_FILE names {where}, which is no PEM file" if where else "install ca-certificates"
            )
            return Failure(f"the trusted TLS certificates cannot be read: {mend}", transient=False)
        case CurlCode.URL_MALFORMAT:
            return UNSENDABLE
        case CurlCode.SSL_CONNECT_ERROR:
            why = "the TLS handshake failed"
        case CurlCode.COULDNT_RESOLVE_HOST:
            why = "the host's name does not resolve"
        case CurlCode.COULDNT_RESOLVE_PROXY:
            why = "the proxy's name does not resolve"
        case CurlCode.COULDNT_CONNECT:
            cause = os.strerror(os_error).lower() if os_error in errno.errorcode else "no address answered"
            why = f"cannot connect{' to the proxy' if request.proxy else ''}: {cause}"
        case CurlCode.PROXY:
            is_login = re.search("rejected by|authentication", error.message, re.I)
            why = f"the proxy {'refused the user name or password' if is_login else 'made no connection'}"
        case code if code == CurlCode.TOO_LARGE or "too large" in error.message.lower():
            return Failure("the reply's headers are too large", transient=False)
        case _ if has_head:
            return CUT_SHORT
        case CurlCode.WEIRD_SERVER_REPLY | CurlCode.UNSUPPORTED_PROTOCOL | CurlCode.BAD_CONTENT_ENCODING:
            why = "the reply is not valid HTTP"
        case _:
            why = "the connection was lost"
    return Failure(why, transient=True)


def _why_untrusted(message: str) -> str:
    if "subject name" in message:
        return "it is for another host name"
    found = _UNVERIFIED.search(message)
    cause = found[1].strip() if found else "it could not be verified"
    if "issuer" in cause or "first certificate" in cause:
        return (
            "its issuer is unknown. If a browser opens the site, the server leaves out an intermediate "
            f"certificate: save the issuer's certificate from the browser, and {_OWN_AUTHORITY}"
        )
    return f"{cause}. To trust its issuer, {_OWN_AUTHORITY}" if "self" in cause else cause
