/* What other features may publish with. */
#pragma once

#include "app/feature.h"
#include "features/mqtt/publisher.h"

/* NULL without a broker. Valid until this feature closes. Loop thread. */
struct publisher *mqtt_publisher(const struct app *app);
