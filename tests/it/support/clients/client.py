"""Takes a request from its draft to its end, with a client that openapi-python-client generated."""

import os
import time

from leasehold_client import AuthenticatedClient, models
from leasehold_client.api.clusters import get_namespace
from leasehold_client.api.denials import list_denials
from leasehold_client.api.requests import (
    approve_request,
    create_request,
    get_request,
    list_requests,
)


def signed_in(variable: str) -> AuthenticatedClient:
    return AuthenticatedClient(os.environ["API"], os.environ[variable])


def wait_until_applied(request: int, client: AuthenticatedClient) -> None:
    for _ in range(300):
        report = get_request.sync(request, client=client)
        assert isinstance(report, models.RequestReportNamespace), report
        if report.state == "applied":
            return
        time.sleep(0.1)
    raise TimeoutError(f"request {request} was not applied")


def main() -> None:
    author, admin = signed_in("AUTHOR_TOKEN"), signed_in("ADMIN_TOKEN")
    name = os.environ["NAMESPACE"]
    draft = models.DraftNamespace(
        kind=models.DraftNamespaceKind.NAMESPACE,
        tenant="search",
        cluster="main",
        namespace=name,
        profile="small",
        reason="From Python",
    )
    request = create_request.sync(client=author, body=draft)
    assert isinstance(request, models.RequestViewNamespace), request
    decision = models.Decision(digest=request.digest)
    refusal = approve_request.sync(request.id, client=author, body=decision)
    assert isinstance(refusal, models.Problem) and refusal.status == 403, refusal
    approve_request.sync(request.id, client=admin, body=decision)
    wait_until_applied(request.id, author)

    namespace = get_namespace.sync("main", name, client=author)
    requests = list_requests.sync(client=author)
    denials = list_denials.sync(client=author)
    assert isinstance(namespace, models.NamespaceReport), namespace
    assert isinstance(requests, models.PageRequestView), requests
    assert isinstance(denials, models.PageDenialView), denials
    print(requests.items[0].reason, namespace.profile, type(denials.items[0].cause).__name__)


main()
