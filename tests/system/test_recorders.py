"""Files as other programs write them. Each holds a tone of -6.02 dBFS at an eighth of the rate."""

import bz2
import gzip
import io
import json
import lzma
import struct
import tarfile
import zipfile
import zlib

import numpy as np
import pytest

from support import signals
from support.audio import RATE_HZ as SOUND_RATE_HZ, from_wav
from support.commands import assert_fails
from support.daemon import run

pytestmark = pytest.mark.asan

RATE_HZ = 256_000
CENTRE_HZ = 401_774_321
NAME = f"a_{CENTRE_HZ}Hz_256k"
SATDUMP = f"2023-08-05_08-02-00_{RATE_HZ}SPS_{CENTRE_HZ}Hz"
TONE = signals.tone(40_960, RATE_HZ / 8, RATE_HZ)


def stored(dtype, full_scale, zero=0, samples=TONE):
    values = np.asarray(samples).view(float) * full_scale + zero
    return (values if np.dtype(dtype).kind == "f" else values.round()).astype(dtype).tobytes()


CU8, CS8 = stored("u1", 127.5, 127.5), stored("i1", 128)
CS16, CF32 = stored("<i2", 2**15), stored("<f4", 1)


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def wav(*chunks):
    form = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, RATE_HZ, 4 * RATE_HZ, 4, 16))
    return chunk(b"RIFF", b"WAVE" + form + b"".join(chunks))


def kiwi(data):
    return wav(*(chunk(b"kiwi", bytes(range(100, 110))) + chunk(b"data", data[at:at + 2048])
                 for at in range(0, len(data), 2048)))


def sdriq(bits, data):
    head = struct.pack("<IQQII", RATE_HZ, CENTRE_HZ, 1_700_000_000_000, bits, 0)
    return head + struct.pack("<I", zlib.crc32(head)) + data


def sigmf(datatype, data, rate_hz=RATE_HZ, frequency_hz=CENTRE_HZ, **extra):
    meta = {"global": {"core:datatype": datatype, "core:sample_rate": rate_hz, **extra},
            "captures": [{"core:sample_start": 0, "core:frequency": frequency_hz}]}
    return {"x.sigmf-meta": json.dumps(meta).encode(), "x.sigmf-data": data}


def real_sigmf(datatype, *storage, samples=TONE):
    """The same spectrum, as real samples at twice the rate."""
    doubled = np.fft.ifft(np.fft.fftshift(np.fft.fft(samples)), 2 * len(samples)).real * 2
    return sigmf(datatype, stored(*storage, samples=doubled), 2 * RATE_HZ, CENTRE_HZ - RATE_HZ / 2)


def tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in sorted(files.items()):
            member = tarfile.TarInfo(f"x/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


DATA = chunk(b"data", CS16)
XML = f'<?xml version="1.0"?><SDR-XML-Root><Definition RadioCenterFreq="{CENTRE_HZ}"/>'
PORTAPACK = {"BBD_0001.C16": CS16,
             "BBD_0001.TXT": f"center_frequency={CENTRE_HZ}\r\nsample_rate={RATE_HZ}\r\n".encode()}

# The first file of each is the one that the user names.
READABLE = {
    "KiwiSDR": {f"20240302T123001Z_{CENTRE_HZ}_iq.wav": kiwi(CS16)},
    "KiwiSDR, cut short": {f"20240302T123001Z_{CENTRE_HZ}_iq.wav": kiwi(CS16)[:-2055]},
    "SDR Console": {"x.wav": wav(chunk(b"auxi", XML.encode("utf-16-le")), DATA)},
    "SDR Console, XML last": {"x.wav": wav(DATA, chunk(b"auxi", XML.encode("utf-16")))},
    "Perseus": {"x.wav": wav(chunk(b"rcvr", struct.pack("<I28x", CENTRE_HZ)), DATA)},
    "SDRangel SigMF": sigmf("ci32_le", stored("<i4", 2**23), **{"sdrangel:rx_bits": 24}),
    "SDRangel SigMF, 16 bits": sigmf("ci16_le", CS16, **{"sdrangel:rx_bits": 24}),
    "sdriq, 16 bits": {"x.sdriq": sdriq(16, CS16)},
    "sdriq, 24 bits": {"x.bin": sdriq(24, stored("<i4", 2**23))},
    "SatDump s8": {f"{SATDUMP}.s8": CS8},
    "SatDump s16": {f"{SATDUMP}.s16": CS16},
    "SatDump f32": {f"{SATDUMP}.f32": CF32},
    "PortaPack": PORTAPACK,
    "PortaPack, 8 bits": {"a.c8": CS8, "a.txt": PORTAPACK["BBD_0001.TXT"]},
    "bladeRF": {f"{NAME}.sc16q11": stored("<i2", 2048)},
    "cu16": {f"{NAME}.complex32u": stored("<u2", 2**15, 2**15)},
    "cs32": {f"{NAME}.cs32": stored("<i4", 2**31)},
    "cf64": {f"{NAME}.cf64": stored("<f8", 1)},
    "a length in the name": {f"{NAME}_10m.cs16": CS16},
    "a rate with its prefix inside": {"a_401M774321_0M256.cs16": CS16},
    "SigMF cu16_le": sigmf("cu16_le", stored("<u2", 2**15, 2**15)),
    "SigMF cu32_be": sigmf("cu32_be", stored(">u4", 2**31, 2**31)),
    "SigMF rf32_le": real_sigmf("rf32_le", "<f4", 1),
    "SigMF ri16_be": real_sigmf("ri16_be", ">i2", 2**15),
    "SigMF ru8": real_sigmf("ru8", "u1", 128, 128),
    "gzip": {f"{NAME}.cu8.gz": gzip.compress(CU8)},
    "gzip under a plain name": {f"{NAME}.cf32": gzip.compress(CF32)},
    "xz": {f"{NAME}.CS16.XZ": lzma.compress(CS16)},
    "KiwiSDR in bzip2": {f"{NAME}.wav.bz2": bz2.compress(kiwi(CS16))},
    "SigMF archive in gzip": {"x.sigmf.gz": gzip.compress(tar(sigmf("ci16_le", CS16)))},
    "SigMF data in gzip": {"x.sigmf-meta": sigmf("ci8", b"")["x.sigmf-meta"],
                           "x.sigmf-data.gz": gzip.compress(CS8)},
    "PortaPack in zip": {"x.zip": zipped({"__MACOSX/._BBD_0001.C16": b"x", **PORTAPACK})},
    "URH's coco": {f"{NAME}.coco": bz2.compress(tar({"tmpa1b2": CF32}))},
}

REFUSED = {
    "two frequencies": ({"a_433.92M_868M_256k.cs16": CS16}, "433.92M", "868M", "--frequency"),
    "two rates": ({"a_7100k_256k.cs16": CS16}, "7100k", "256k", "--rate"),
    "a band's name": ({"40m_256k.cs16": CS16}, "40m", "--frequency"),
    "real or IQ": ({f"{NAME}.s16": CS16}, "real", "--format"),
    "sound": ({"SDRSharp_20240302_123001Z_7100kHz_AF.wav": wav(DATA)}, "sound"),
    "integers as floats": ({f"{NAME}.cfile": CU8}, "floats"),
    "cut gzip": ({f"{NAME}.cf32.gz": gzip.compress(CF32)[:-300]}, "unpacked"),
    "two in a zip": ({"x.zip": zipped({"a.cu8": CU8, "b.cu8": CU8})}, "a.cu8", "b.cu8"),
    "damaged sdriq": ({"x.sdriq": b"\1" + sdriq(16, CS16)[1:]}, "header"),
    "bad sidecar": ({"a.C16": CS16, "a.TXT": b"sample_rate=fast\n"}, "a.TXT", "fast"),
    "ZIQ": ({f"{SATDUMP}.s16": b"ZIQ_\1\x10" + CS16}, "ZIQ"),
    "NumPy": ({f"{NAME}.cf32": b"\x93NUMPY\1\0" + CF32}, "header"),
    "power log": ({f"{NAME}.data": b"2024-03-02, 12:00:00, 1, 2, 3, 4, -70\n" * 999}, "import"),
}


def put(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder / next(iter(files))


def spectrum(path, *flags):
    result = run("psd", path, *flags)
    assert (result.returncode, result.stderr) == (0, "")
    return np.loadtxt(result.stdout.splitlines()[1:], delimiter=",").T


@pytest.mark.parametrize("recorder", READABLE)
def test_reads_with_no_flags(tmp_path, recorder):
    frequencies_hz, means, peaks = spectrum(put(tmp_path, READABLE[recorder]))
    top = means.argmax()
    assert frequencies_hz[top] == CENTRE_HZ + RATE_HZ / 8
    assert means[top] == pytest.approx(-6.02, abs=0.07)
    # A header read as samples, or a skipped sample, would splash.
    assert np.median(peaks) < -90


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_in_doubt_is_refused_with_its_cause(tmp_path, case):
    files, *causes = REFUSED[case]
    assert_fails(run("psd", put(tmp_path, files)), 1, *causes)


def test_a_small_file_cannot_fill_the_memory_with_chunks(tmp_path):
    packed = gzip.compress(wav()) + gzip.compress(chunk(b"data", bytes(4)) * 2**16) * 65
    assert_fails(run("psd", put(tmp_path, {"x.wav.gz": packed})), 1, "data chunks")


def test_flags_settle_a_doubt_but_do_not_hide_compression(tmp_path):
    path = put(tmp_path, {"a_1M_2M.bin": gzip.compress(CF32)})
    flags = ("--format", "cf32", "--rate", "256k", "--frequency", "0")
    assert spectrum(path, *flags)[1].max() == pytest.approx(-6.02, abs=0.01)
    with path.open("rb") as pipe:
        assert_fails(run("psd", "-", *flags, stdin=pipe), 1, "compressed")


@pytest.mark.parametrize("share", [0.0301, 0.3337, 0.9699])
def test_real_samples_keep_their_level_and_have_no_image(tmp_path, share):
    sine = 0.5 * np.cos(np.pi * share * np.arange(400_000) + 1)
    path = put(tmp_path, sigmf("rf64_le", sine.tobytes(), 48_000, 0))
    frequencies_hz, means, _ = spectrum(path, "--window", "flattop", "--rate", "48k")
    assert frequencies_hz[means.argmax()] == pytest.approx(share * 24e3, abs=6)
    assert means.max() == pytest.approx(-6.02, abs=0.02)
    assert means[abs(frequencies_hz - share * 24e3) > 200].max() < -70


@pytest.mark.parametrize("kind", ["KiwiSDR in gzip", "real SigMF"])
def test_detect_demod_and_the_server_agree(serve, tmp_path, kind):
    samples = signals.noise(RATE_HZ, -50)
    samples[RATE_HZ // 2:][:len(TONE)] += TONE
    path = put(tmp_path, real_sigmf("rf32_le", "<f4", 1, samples=samples) if kind == "real SigMF"
               else {f"{NAME}.wav.gz": gzip.compress(kiwi(stored("<i2", 2**15, 0, samples)), 1)})
    tone_hz = CENTRE_HZ + RATE_HZ // 8

    (event,) = map(json.loads, run("detect", path).stdout.splitlines())
    assert event["frequency_hz"] == pytest.approx(tone_hz, abs=500)

    sound = from_wav(run("demod", path, "--tune", tone_hz - 1000, "--mode", "usb",
                         text=False).stdout)
    assert len(sound) == pytest.approx(SOUND_RATE_HZ, rel=0.02)
    pitch_hz = abs(np.fft.rfft(sound)).argmax() * SOUND_RATE_HZ / len(sound)
    assert pitch_hz == pytest.approx(1000, abs=5)

    daemon = serve("--source", path)
    daemon.wait_for_state("running")
    reply = daemon.spectrum("seconds=1.2")
    assert reply["start_hz"] + reply["bin_hz"] * np.argmax(reply["peak_dbfs"]) == tone_hz
    assert max(reply["peak_dbfs"]) == pytest.approx(-6.02, abs=0.05)
