/* rtl_tcp's commands: one of these bytes, then a big-endian 32-bit argument. */
#pragma once

enum rtl_tcp_opcode {
    RTL_TCP_SET_FREQUENCY = 0x01,
    RTL_TCP_SET_RATE = 0x02,
    RTL_TCP_SET_MANUAL_GAIN = 0x03,
    RTL_TCP_SET_GAIN = 0x04, /* in tenths of a dB */
    RTL_TCP_SET_PPM = 0x05,
    RTL_TCP_SET_DIGITAL_AGC = 0x08,
    RTL_TCP_SET_DIRECT_SAMPLING = 0x09,
    RTL_TCP_SET_GAIN_INDEX = 0x0d,
    RTL_TCP_SET_BIAS_TEE = 0x0e,
};
