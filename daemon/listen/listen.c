#include "listen/listen.h"

extern const struct embedded_file listen_files[];

const struct feature listen_feature = {.description = listen_files};
