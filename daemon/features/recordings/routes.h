/* GET recordings and GET recordings/NAME. Loop thread. */
#pragma once

#include "features/recordings/recordings.h"

route_handler route_recordings;
/* Safari before 18.4 plays no Ogg. */
route_handler route_recording_as_wav;
