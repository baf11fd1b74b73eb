"""Checks real replies against the API's description."""

import json
import re

import jsonschema

from support.daemon import ROOT

RECEIVER = "/api/v1/receivers/{receiver}/"


def forbid_unknown_fields(node):
    """Clients must allow for new fields; here they show a stale description."""
    if isinstance(node, dict):
        if "properties" in node:
            node["additionalProperties"] = False
        for child in node.values():
            forbid_unknown_fields(child)


class Checker:
    def __init__(self, daemon):
        self.daemon = daemon
        self.document = daemon.get("openapi.json")
        forbid_unknown_fields(self.document)
        self.names = {"receiver": "main"}
        self.seen = set()

    def resolve(self, node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return self.document["components"][kind][name]

    def check(self, method, template, status=200, query="", **options):
        operation = self.document["paths"][template][method.lower()]
        described = {self.resolve(item)["name"] for item in operation.get("parameters", [])}
        assert set(re.findall(r"(\w+)=", query)) <= described

        reply = self.daemon.request(method, f"{template.format(**self.names)}?{query}", **options)
        assert reply.status == status, reply.body
        content_type = reply.headers["Content-Type"].split(";")[0]
        response = self.resolve(operation["responses"][str(status)])
        schema = response["content"][content_type]["schema"]
        body = reply.json if content_type == "application/json" else reply.body.decode("latin-1")
        jsonschema.Draft202012Validator(
            {**schema, "components": self.document["components"]}).validate(body)
        self.seen.add((template, method.lower()))
        return body

    def assert_complete(self):
        """Of each openapi.json in daemon/, either no operation has been checked or all have."""
        described = set()
        for path in (ROOT / "daemon").rglob("openapi.json"):
            part = operations(json.loads(path.read_text()))
            assert not part & self.seen or part <= self.seen, f"unchecked: {part - self.seen}"
            described |= part
        assert self.seen <= described


def operations(document):
    """The (path, method) pairs of an OpenAPI document."""
    return {(path, method) for path, item in document.get("paths", {}).items()
            for method in item.keys() - {"parameters"}}
