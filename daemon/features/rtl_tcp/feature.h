/* Serves each receiver's samples to rtl_tcp clients. Loop thread. */
#pragma once

#include "app/feature.h"

extern const struct feature rtl_tcp_feature;
