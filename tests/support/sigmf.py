"""Reads SigMF archives, and holds them to the specification."""

import datetime
import io
import json
import re
import tarfile

import jsonschema
import numpy as np

SAMPLE_BYTES = {"cu8": 2, "ci8": 2, "ci16_le": 4, "cf32_le": 8}
INDEX = {"type": "integer", "minimum": 0}
NUMBER = {"type": "number"}
TEXT = {"type": "string"}


def _fields(required, extended=(), **fields):
    return {"type": "object", "required": [f"core:{name}" for name in required],
            "properties": {**{f"core:{name}": kind for name, kind in fields.items()},
                           **{f"spectrumd:{name}": NUMBER for name in extended}},
            "additionalProperties": False}


SCHEMA = {
    "type": "object",
    "required": ["global", "captures", "annotations"],
    "properties": {
        "global": _fields(["datatype", "version"], ["clipped_samples"],
                          datatype={"enum": list(SAMPLE_BYTES)},
                          version={**TEXT, "pattern": r"^\d+\.\d+\.\d+$"}, sample_rate=NUMBER,
                          hw=TEXT, recorder=TEXT, description=TEXT, extensions={"type": "array"}),
        "captures": {"type": "array", "items": _fields(
            ["sample_start"], ["gain_db", "calibration_db", "scale", "bandwidth_hz"],
            sample_start=INDEX, global_index=INDEX, frequency=NUMBER,
            datetime={**TEXT, "pattern": r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$"})},
        "annotations": {"type": "array", "items": _fields(
            ["sample_start"], sample_start=INDEX, sample_count=INDEX, freq_lower_edge=NUMBER,
            freq_upper_edge=NUMBER, label=TEXT, comment=TEXT, generator=TEXT)},
    },
}


def _plain(fields):
    return {name.removeprefix("core:"): value for name, value in fields.items()}


class Recording:
    """Fields are named without core:. Each segment also has its `data` and `time`."""

    def __init__(self, meta, data):
        jsonschema.validate(meta, SCHEMA)
        self.data = data
        self.info = _plain(meta["global"])
        self.segments = [_plain(item) for item in meta["captures"]]
        self.annotations = [_plain(item) for item in meta["annotations"]]
        if any(":" in name for segment in self.segments for name in segment):
            assert [item["name"] for item in self.info["extensions"]] == ["spectrumd"]
        size = SAMPLE_BYTES[self.info["datatype"]]
        self.count, rest = divmod(len(data), size)
        assert rest == 0

        starts = [segment["sample_start"] for segment in self.segments]
        assert starts[0] == 0
        for segment, start, end in zip(self.segments, starts, [*starts[1:], self.count]):
            assert start < end
            segment["data"] = data[start * size:end * size]
            segment["time"] = datetime.datetime.strptime(
                segment["datetime"], "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()
        assert self.annotations == sorted(self.annotations, key=lambda note: note["sample_start"])
        for note in self.annotations:
            assert note["sample_start"] + note["sample_count"] <= self.count
            assert note["freq_lower_edge"] <= note["freq_upper_edge"]

    def channel(self):
        """A channel's samples, at the level that they had in the receiver."""
        return np.concatenate([(np.frombuffer(segment["data"], "u1") / 127.5 - 1).view(complex)
                               * segment["spectrumd:scale"] for segment in self.segments])


def file_name(reply):
    assert reply.status == 200, reply.body
    return re.fullmatch(r'attachment; filename="([^"/]+)"', reply.headers["Content-Disposition"])[1]


def recordings_in(reply):
    assert file_name(reply).endswith(".sigmf")
    return recordings_of(reply.body)


def recordings_of(data):
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive}
    stems = [name.removesuffix("-meta") for name in files if name.endswith(".sigmf-meta")]
    assert len(files) == 2 * len(stems)
    return [Recording(json.loads(files[f"{stem}-meta"]), files[f"{stem}-data"]) for stem in stems]
