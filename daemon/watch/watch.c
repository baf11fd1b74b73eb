#include "watch/watch.h"

extern const struct embedded_file watch_files[];

const struct feature watch_feature = {.description = watch_files};
