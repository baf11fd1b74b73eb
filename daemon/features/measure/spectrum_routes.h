/* GET spectrum and GET measure. Loop thread. */
#pragma once

#include "app/route.h"

route_handler route_spectrum, route_measure;
