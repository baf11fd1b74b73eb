#include "share/share.h"

extern const struct embedded_file share_files[];

const struct feature share_feature = {.description = share_files};
