"""The built-in band plan and presets."""

import pytest

pytestmark = pytest.mark.asan


def change(daemon, **settings):
    assert daemon.request("PATCH", "config", settings, owner=True).status == 200
    return daemon.get("band_plan")


def edges_mhz(plan, name):
    return [(band["start_hz"] / 1e6, band["stop_hz"] / 1e6)
            for band in plan["built_in"] if band["name"] == name]


def test_each_region_has_its_own_bands_and_the_users_add_to_them(serve):
    daemon = serve("--source", "demo", env={"TZ": "UTC"})
    for zone, region in [("", 1), ("America/Lima", 2), ("Pacific/Honolulu", 2), ("Asia/Dubai", 1),
                         ("Asia/Tehran", 3), ("Asia/Novosibirsk", 1), ("Pacific/Auckland", 3)]:
        assert daemon.get(f"band_plan?time_zone={zone}")["region"] == region

    for region, forty, two in [(1, 7.2, 146), (2, 7.3, 148), (3, 7.2, 148)]:
        plan = change(daemon, itu_region=region)
        assert edges_mhz(plan, "40 m amateur") == [(7, forty)]
        assert edges_mhz(plan, "2 m amateur") == [(144, two)]
        starts_hz = [band["start_hz"] for band in plan["built_in"]]
        assert starts_hz == sorted(starts_hz)
        assert all(band["start_hz"] < band["stop_hz"] for band in plan["built_in"])
        presets = {preset["name"]: preset for preset in plan["presets"]}
        assert len(presets) == len(plan["presets"]) >= 10
        assert all(preset["start_hz"] < preset["frequency_hz"] < preset["stop_hz"]
                   for preset in plan["presets"])
        assert [presets[name]["mode"] for name in ("FM broadcast", "Airband", "Marine", "ADS-B")
                ] == ["wfm", "am", "nfm", None]
        assert presets["Hydrogen line"]["frequency_hz"] == 1_420_405_752

    own = [{"name": "Airband", "start_hz": 118e6, "stop_hz": 136e6},
           {"name": "Two metres", "start_hz": 144e6, "stop_hz": 148e6}]
    plan = change(daemon, band_plan=own)
    assert plan["own"] == own and edges_mhz(plan, "Marine VHF") == [(156, 162.05)]
    assert edges_mhz(plan, "Airband") == edges_mhz(plan, "2 m amateur") == []
    assert change(daemon, itu_region="none") == {"region": None, "own": own, "built_in": [],
                                                 "presets": []}


def test_the_servers_time_zone_beats_the_viewers(serve):
    daemon = serve("--source", "demo", env={"TZ": "Australia/Perth"})
    assert daemon.get("band_plan?time_zone=Europe/Oslo")["region"] == 3
