/* GET events. Loop thread. */
#pragma once

#include "app/limited_jobs.h"
#include "app/route.h"

route_handler route_events;
