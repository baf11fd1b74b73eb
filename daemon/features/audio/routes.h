/* The two ways to listen. Loop thread. */
#pragma once

#include "app/route.h"

/* An endless WAV or Opus reply, for players. */
route_handler route_audio;
/* Plain samples and live retuning, for the page. */
extern const struct socket_route audio_socket;
