"""Runs as root inside the system that scripts/try-package boots, once for each of two boots."""

import grp
import json
import os
import signal
import struct
import subprocess
import sys
import time
import traceback
import urllib.request
from pathlib import Path

import websocket

CONFIG = Path("/etc/spectrumd.json")
STATE = Path("/var/lib/spectrumd")
CACHE = Path("/var/cache/spectrumd")
DROP_IN = Path("/etc/systemd/system/spectrumd.service.d/test.conf")
FIRST_BOOT_RESULT = Path("/root/first-boot")
EARLIER = Path("/mnt/earlier.deb")
API = "127.0.0.1:8750/api/v1"
PATIENCE_S = 600


def sh(command, check=True):
    result = subprocess.run(command, shell=True, text=True, check=False,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == 0 or not check, f"{command}: {result.stdout}"
    return result.stdout.strip()


def unit(name):
    return sh(f"systemctl show --value --property {name} spectrumd")


def journal(options=""):
    return sh(f"journalctl --boot --unit spectrumd --output cat {options}")


def wait_for(condition, what, patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(1)


def wait_for_successor(pid):
    wait_for(lambda: unit("MainPID") not in (pid, "0") and unit("SubState") == "running",
             "a new daemon")


def call(method, route, body=None):
    request = urllib.request.Request(
        f"http://{API}/{route}", body and json.dumps(body).encode(), method=method,
        headers={"Authorization": f"Bearer {(STATE / 'token').read_text()}",
                 "Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=PATIENCE_S) as response:
        return json.load(response)


def receiver_config():
    return call("GET", "config")["receivers"]["main"]


def events(query=""):
    return call("GET", f"receivers/main/events?{query}")["events"]


def history(query):
    return call("GET", f"receivers/main/history?{query}")


def configure(frequency):
    CONFIG.write_text(json.dumps({"receivers": {
        "main": {"source": "demo", "frequency_hz": frequency, "sample_rate_hz": "250k"},
        "dongle": {"source": "rtlsdr"}}}))


def read_frames(centre_hz):
    """Five frames of the band around centre_hz arrive, each with signals above its floor."""
    stream = websocket.create_connection(f"ws://{API}/receivers/main/stream", timeout=PATIENCE_S)

    def next_is_good():
        data = stream.recv()
        if isinstance(data, str):
            return False
        bins, _, start_hz, bin_hz = struct.unpack_from("<I3d", data, 4)
        levels = sorted(struct.unpack_from(f"<{bins}f", data, *struct.unpack_from("<I", data, 48)))
        assert -150 < levels[bins // 2] < levels[-1] - 10 < 0, (levels[bins // 2], levels[-1])
        return abs(start_hz + bin_hz * bins / 2 - centre_hz) < 1e3

    # An emulated processor may still be working through samples from before a retune.
    deadline, count = time.monotonic() + PATIENCE_S, 0
    while count < 5:
        assert time.monotonic() < deadline, f"gave up waiting for frames around {centre_hz} Hz"
        count += next_is_good()
    stream.close()


def an_earlier_release_upgrades_with_all_that_it_stored():
    sh(f"apt-get install --yes {EARLIER}")
    configure("100M")
    sh("systemctl restart spectrumd")
    call("PATCH", "config", {"receivers": {"main": {"frequency_hz": "100.1M"}},
                             "rules": [{"name": "all", "holdoff_s": 3600}]})
    wait_for(lambda: len(events()) > 5 and any(each["capture"] for each in events()), "a capture")
    # An emulated processor records nothing while it compiles, and then lags behind the clock.
    wait_for(lambda: len(list(filter(None, history("bins=1")["rows"][-15:]))) == 15, "rows")
    stored, pid, last_s = events(), unit("MainPID"), history("bins=1")["to"] - 3
    period = f"from={last_s - 5}&to={last_s}&bins=64"
    rows, token = history(period)["rows"], (STATE / "token").read_text()
    sh("apt-get install --yes /mnt/first.deb")
    wait_for_successor(pid)
    read_frames(100.1e6)
    assert all(old.items() <= new.items() for old, new in zip(stored, events(), strict=False))
    assert len(events()) >= len(stored)
    assert history(period)["rows"] == rows != [], (history(period), rows)
    assert (STATE / "token").read_text() == token
    a_purge_leaves_no_file()


def installing_starts_the_service_with_no_dongle():
    sh("apt-get install --yes /mnt/first.deb")
    assert (unit("ActiveState"), unit("UnitFileState")) == ("active", "enabled")
    wait_for(lambda: "main waiting" in unit("StatusText"), "the status line")
    print("   ", unit("StatusText"))


def it_runs_confined():
    status = Path(f"/proc/{unit('MainPID')}/status").read_text()
    for line in [f"Uid:\t{sh('id -u spectrumd')}\t", "CapBnd:\t0000000000000000", "Seccomp:\t2"]:
        assert line in status, status
    assert sh(f"stat --format '%U %a' {STATE}/token") == "spectrumd 600"
    assert (STATE / "token").read_text() not in journal()
    print("   ", sh("systemd-analyze security --threshold=25 spectrumd").splitlines()[-1])


def frames_flow_from_kernels_compiled_in_the_sandbox():
    configure("100M")
    sh("systemctl restart spectrumd")
    read_frames(100e6)
    assert any(CACHE.rglob("*.so"))


def a_reload_applies_a_good_file_and_refuses_a_bad_one():
    pid = unit("MainPID")
    configure("loud")
    assert "failed" in sh("systemctl reload spectrumd", check=False)
    wait_for(lambda: "frequency_hz" in journal("--priority err"), "the cause in the journal", 60)
    read_frames(100e6)
    configure("101M")
    sh("systemctl reload spectrumd")
    wait_for(lambda: receiver_config()["frequency_hz"] == 101e6, "the new frequency", 60)
    read_frames(101e6)
    assert unit("MainPID") == pid


def it_returns_after_a_kill_with_its_saved_values():
    call("PATCH", "config", {"receivers": {"main": {"frequency_hz": "100.3M"}}})
    pid = unit("MainPID")
    os.kill(int(pid), signal.SIGKILL)
    wait_for_successor(pid)
    read_frames(100.3e6)
    assert "overrides" in journal()


def an_upgrade_restarts_it_and_keeps_config_and_state():
    pid, config, token = unit("MainPID"), CONFIG.read_text(), (STATE / "token").read_text()
    sh("apt-get install --yes /mnt/later.deb")
    assert sh("dpkg-query --show spectrumd").endswith("+later")
    wait_for_successor(pid)
    assert (CONFIG.read_text(), (STATE / "token").read_text()) == (config, token)
    read_frames(100.3e6)


def a_decoder_runs_in_the_sandbox():
    """From a FIFO, which waits for it. Live, an emulated processor would shed every analysis."""
    config, fifo = CONFIG.read_text(), STATE / "samples"
    sh(f"mkfifo --mode 644 {fifo}")
    CONFIG.write_text(json.dumps({"receivers": {"main": {
        "source": str(fifo), "format": "cu8", "frequency_hz": "433.92M",
        "sample_rate_hz": "250k"}}}))
    try:
        sh("systemctl restart spectrumd")
        with fifo.open("wb") as samples:
            samples.write(Path("/mnt/thermometer.cu8").read_bytes())
            samples.flush()
            wait_for(lambda: events("decoded=true"), "the thermometer's message")
        assert events("decoded=true")[0]["messages"][0]["model"] == "Nexus-TH"
    finally:
        CONFIG.write_text(config)
        sh(f"rm {fifo}; systemctl restart spectrumd")


def prepare_second_boot():
    """Shortens the watchdog, and has each reload try some devices from inside the sandbox."""
    DROP_IN.parent.mkdir()
    DROP_IN.write_text(f"""[Service]
WatchdogSec=45
ExecReload=/bin/sh -c 'for d in /dev/dri/renderD* /dev/bus/usb/*/002 /dev/fuse; do \\
    if true <>$$d; then echo $$d; fi; done >{CACHE}/opened'
""")


def it_starts_at_boot():
    wait_for(lambda: unit("SubState") == "running", "the service")
    read_frames(100.3e6)


def plug_in_dongle():
    """The kernel's USB gadget, looped back, has an RTL-SDR's ids but none of its registers."""
    sh("""set -e; modprobe -a dummy_hcd libcomposite
        mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
        cd /sys/kernel/config/usb_gadget; mkdir dongle; cd dongle
        echo 0x0bda >idVendor; echo 0x2838 >idProduct
        mkdir configs/c.1 functions/SourceSink.0; ln -s functions/SourceSink.0 configs/c.1
        echo dummy_udc.0 >UDC""")
    wait_for(lambda: any(Path("/dev/bus/usb").glob("*/002")), "the dongle", 60)
    sh("udevadm settle")
    return next(Path("/dev/bus/usb").glob("*/002"))


def devices_that_appear_later_are_within_reach_and_others_are_not():
    sh("modprobe -a vgem fuse")
    dongle = plug_in_dongle()
    assert dongle.stat().st_gid == grp.getgrnam("plugdev").gr_gid
    assert "dvb_usb_rtl28xxu" not in Path("/proc/modules").read_text()
    assert sh("stat --format %a /dev/fuse") == "666"
    sh("systemctl reload spectrumd")
    assert (CACHE / "opened").read_text().split() == ["/dev/dri/renderD128", str(dongle)]
    try:
        # librtlsdr says this when a request has reached the device and was refused.
        wait_for(lambda: "_reg failed" in journal(), "the daemon to talk to the dongle", 120)
    finally:
        sh("echo >/sys/kernel/config/usb_gadget/dongle/UDC")


def the_watchdog_spares_a_live_daemon_and_replaces_a_frozen_one():
    pid, fed = unit("MainPID"), unit("WatchdogTimestampMonotonic")
    wait_for(lambda: unit("WatchdogTimestampMonotonic") != fed, "a feeding", 60)
    assert unit("NRestarts") == "0"
    os.kill(int(pid), signal.SIGSTOP)
    wait_for_successor(pid)
    assert "Watchdog timeout" in journal()
    read_frames(100.3e6)


def an_upgrade_leaves_a_disabled_service_off():
    sh("systemctl disable --now spectrumd")
    assert unit("Result") == "success"
    sh("dpkg --install /mnt/later.deb")
    assert (unit("ActiveState"), unit("UnitFileState")) == ("inactive", "disabled")
    sh("systemctl enable --now spectrumd")


def removal_keeps_config_and_state_for_a_new_installation():
    pid = unit("MainPID")
    sh("apt-get remove --yes spectrumd")
    assert not Path(f"/proc/{pid}").exists() and not Path("/usr/bin/spectrumd").exists()
    assert CONFIG.exists() and (STATE / "token").exists()
    sh("dpkg --install /mnt/later.deb")
    assert (unit("ActiveState"), unit("UnitFileState")) == ("active", "enabled")
    read_frames(100.3e6)


def a_purge_leaves_no_file():
    sh(f"rm -rf {DROP_IN.parent}; apt-get purge --yes spectrumd")
    left = sh("find /etc /usr /var -name '*spectrumd*' -o -name '*spectrumfft*'")
    assert not left, left
    assert unit("LoadState") == "not-found"


FIRST_BOOT = [
    *([an_earlier_release_upgrades_with_all_that_it_stored] if EARLIER.exists() else []),
    installing_starts_the_service_with_no_dongle,
    it_runs_confined,
    frames_flow_from_kernels_compiled_in_the_sandbox,
    a_reload_applies_a_good_file_and_refuses_a_bad_one,
    it_returns_after_a_kill_with_its_saved_values,
    an_upgrade_restarts_it_and_keeps_config_and_state,
    a_decoder_runs_in_the_sandbox,
]
SECOND_BOOT = [
    it_starts_at_boot,
    devices_that_appear_later_are_within_reach_and_others_are_not,
    the_watchdog_spares_a_live_daemon_and_replaces_a_frozen_one,
    an_upgrade_leaves_a_disabled_service_off,
    removal_keeps_config_and_state_for_a_new_installation,
    a_purge_leaves_no_file,
]


def passes(check):
    """A boot is dear, so one failure does not stop the checks after it."""
    started, name = time.monotonic(), check.__name__.replace("_", " ")
    try:
        check()
    except Exception:
        print(f"FAILED: {name}\n{traceback.format_exc()}{journal('--lines 30')}")
        return False
    print(f"ok: {name} ({time.monotonic() - started:.0f} s)")
    return True


def main():
    """Returning reboots the system, and a failure status turns it off."""
    if not FIRST_BOOT_RESULT.exists():
        # It kept services from starting in the chroot, and would do so here.
        Path("/usr/sbin/policy-rc.d").unlink()
        FIRST_BOOT_RESULT.write_text(json.dumps([passes(check) for check in FIRST_BOOT]))
        prepare_second_boot()
        return
    results = json.loads(FIRST_BOOT_RESULT.read_text()) + [passes(check) for check in SECOND_BOOT]
    print("all checks passed" if all(results) else f"{results.count(False)} checks failed")
    sys.exit(1)


if __name__ == "__main__":
    main()
