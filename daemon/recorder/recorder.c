#include "recorder/recorder.h"

extern const struct embedded_file recorder_files[];

const struct feature recorder_feature = {.description = recorder_files};
