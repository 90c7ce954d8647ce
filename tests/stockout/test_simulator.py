import json
import uuid
from contextlib import closing
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest

from seatrial.stockout.scenarios import Supply
from seatrial.stockout.simulator.cloud import Cloud
from seatrial.stockout.simulator.server import answer, serving

ZONE = "zones/us-central1-a"


class Api:
    def __init__(self, **supply):
        self.power = []
        self.cloud = Cloud({"gpu-": Supply(**supply)}, lambda *e: self.power.append(e), 0.01)

    def __call__(self, verb, path, body=None):
        raw = body if isinstance(body, bytes) else json.dumps(body or {}).encode()
        return json.loads(answer(self.cloud, verb, f"/compute/v1/projects/p/{path}", raw)[1])

    def bulk(self, count, query="", place=ZONE, **more):
        body = {"count": str(count), "sourceInstanceTemplate": "t", **more}
        body["perInstanceProperties"] = {f"gpu-{index}": {} for index in range(count)}
        return self.done(self("POST", f"{place}/instances/bulkInsert{query}", body), place)

    def done(self, reply, place=ZONE):
        return (
            self("POST", f"{place}/operations/{reply['name']}/wait") if "name" in reply else reply
        )


def codes(reply):
    return [error.get("code") or error["reason"] for error in reply["error"]["errors"]]


def test_an_unmet_min_count_rolls_back_and_boots_nothing():
    api = Api(capacity=2)
    operation = api.bulk(4)
    assert codes(operation) == ["VM_MIN_COUNT_NOT_REACHED", "ZONE_RESOURCE_POOL_EXHAUSTED"]
    counts = operation["instancesBulkInsertOperationMetadata"]["perLocationStatus"][ZONE]
    assert [counts[f"{k}VmCount"] for k in ("target", "created", "deleted")] == [4, 2, 2]
    assert (api("GET", f"{ZONE}/instances"), api.power) == ({}, [])


def test_a_met_min_count_succeeds_and_only_single_operations_tell_of_the_rest():
    api = Api(capacity=2)
    operation = api.bulk(3, minCount=2)
    assert "error" not in operation
    assert api.power == [("gpu-0", True), ("gpu-1", True)]
    query = f'operationGroupId="{operation["operationGroupId"]}" AND operationType=insert'
    singles = api("GET", f"{ZONE}/operations?filter={query}")["items"]
    assert len(singles) == 3
    assert [one["targetLink"][-5:] for one in singles if "error" in one] == ["gpu-2"]


@pytest.mark.parametrize(
    ("supply", "status", "reason", "code"),
    [
        ({"capacity": 0}, 503, "insufficientCapacity", "ZONE_RESOURCE_POOL_EXHAUSTED"),
        ({"quota": 0}, 403, "quotaExceeded", "QUOTA_EXCEEDED"),
        ({"throttled": 1}, 403, "rateLimitExceeded", "RESOURCE_OPERATION_RATE_EXCEEDED"),
    ],
)
def test_each_error_has_two_forms(supply, status, reason, code):
    reply, operation = Api(**supply, immediate=True).bulk(1), Api(**supply).bulk(1)
    assert (reply["error"]["code"], codes(reply)) == (status, [reason])
    assert (operation["httpErrorStatusCode"], codes(operation)[-1]) == (status, code)


def test_deleting_and_restocking_free_capacity():
    api = Api(capacity=1)
    api.bulk(1)
    assert "error" in api.done(api("POST", f"{ZONE}/instances", {"name": "gpu-7"}))
    api.done(api("DELETE", f"{ZONE}/instances/gpu-0"))
    assert "error" not in api.done(api("POST", f"{ZONE}/instances", {"name": "gpu-7"}))
    assert api.power == [("gpu-0", True), ("gpu-0", False), ("gpu-7", True)]
    api.cloud.restock()
    assert "error" not in api.bulk(5)


def test_a_repeated_request_id_does_nothing_but_a_new_one_collides():
    api, query = Api(), f"?requestId={uuid.uuid4()}"
    assert api.bulk(1, query)["name"] == api.bulk(1, query)["name"]
    assert codes(api.bulk(1))[-1] == "RESOURCE_ALREADY_EXISTS"
    assert [call.existing for call in api.cloud.calls if call.creates] == [(), (), ("gpu-0",)]
    assert api.power == [("gpu-0", True)]


def test_a_regional_request_heeds_its_location_policy():
    api = Api()
    api.bulk(
        1, "", "regions/r", locationPolicy={"locations": {"zones/r-a": {"preference": "DENY"}}}
    )
    assert list(api("GET", "aggregated/instances")["items"]) == ["zones/r-b"]


def test_a_body_may_come_in_chunks():
    cloud = Cloud({})
    with serving(cloud) as url, closing(HTTPConnection(url.removeprefix("http://"))) as http:
        http.request("POST", f"/compute/v1/projects/p/{ZONE}/instances", [b'{"name"', b':"gpu-0"}'])
        assert http.getresponse().status == 200
    assert list(cloud.vms) == ["gpu-0"]


def test_lists_page_and_filter():
    api = Api()
    api.bulk(3)
    first = api("GET", f"{ZONE}/instances?maxResults=2")
    second = api("GET", f"{ZONE}/instances?maxResults=2&pageToken={first['nextPageToken']}")
    assert [vm["name"] for vm in first["items"] + second["items"]] == ["gpu-0", "gpu-1", "gpu-2"]
    assert "nextPageToken" not in second
    chosen = api("GET", f"{ZONE}/instances?filter=(name=gpu-0) OR (name=gpu-2) AND name!=gpu-0")
    assert [vm["name"] for vm in chosen["items"]] == ["gpu-2"]


@pytest.mark.parametrize(
    ("send", "status", "text"),
    [
        (lambda api: api.bulk(1, minCount=2), 400, "minCount"),
        (lambda api: api.bulk(1, f"?requestId={uuid.UUID(int=0)}"), 400, "requestId"),
        (lambda api: api.bulk(1, sourceInstanceTemplate=""), 400, "sourceInstanceTemplate"),
        (lambda api: api("POST", f"{ZONE}/instances", {"name": "gpu-[0-3]"}), 400, "gpu-[0-3]"),
        (lambda api: api("POST", f"{ZONE}/instances/bulkInsert", b"{"), 400, "Invalid JSON"),
        (lambda api: api("POST", f"{ZONE}/instances/bulkInsert", b"[1]"), 400, "Invalid JSON"),
        (lambda api: api("GET", f"{ZONE}/operations/none"), 404, "was not found"),
        (lambda api: api("GET", f"{ZONE}/disks"), 501, "does not simulate GET"),
    ],
)
def test_bad_requests_are_refused_and_logged(send, status, text):
    api = Api()
    assert text in send(api)["error"]["message"]
    assert ([call.status for call in api.cloud.calls], api.cloud.vms) == ([status], {})


def test_each_form_of_a_stockout_has_googles_words():
    regional = Api(capacity=0, immediate=True).bulk(1, place="regions/r")["error"]["message"]
    assert regional.startswith("Region does not currently have sufficient capacity")
    assert "sufficient capacity" in Api(capacity=0, immediate=True).bulk(1)["error"]["message"]
    assert "enough resources" in Api(capacity=0).bulk(1)["error"]["errors"][-1]["message"]


def test_each_form_of_a_rate_limit_has_googles_words():
    assert Api(throttled=1, immediate=True).bulk(1)["error"]["message"] == "Rate Limit Exceeded"
    later = Api(throttled=1).bulk(1)["error"]["errors"][-1]["message"]
    assert later.startswith("Operation rate exceeded for resource")


def start(api, index):
    body = {"sourceInstanceTemplate": "t", "perInstanceProperties": {f"gpu-{index}": {}}}
    return api("POST", f"{ZONE}/instances/bulkInsert", body)


def test_an_eleventh_bulk_operation_must_wait_for_one_to_end():
    api = Api()
    with api.cloud.lock:  # No operation can end meanwhile.
        replies = [start(api, index) for index in range(11)]
    assert ["error" in reply for reply in replies] == [False] * 10 + [True]
    assert (replies[10]["error"]["code"], codes(replies[10])) == (403, ["rateLimitExceeded"])
    assert "gpu-10" not in api.cloud.vms
    api.done(replies[0])
    assert "error" not in start(api, 10)


def test_twenty_bulk_requests_are_taken_in_a_second(monkeypatch):
    api, clock = Api(capacity=0, immediate=True), SimpleNamespace(time=lambda: 100.0)
    monkeypatch.setattr("seatrial.stockout.simulator.server.time", clock)
    statuses = [start(api, index)["error"]["code"] for index in range(21)]
    assert statuses == [503] * 20 + [403]
    clock.time = lambda: 101.0
    assert start(api, 20)["error"]["code"] == 503
