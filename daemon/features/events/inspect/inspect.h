/* GET inspect. Loop thread. */
#pragma once

#include "app/route.h"

route_handler route_inspect;
