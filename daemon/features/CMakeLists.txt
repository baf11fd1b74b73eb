# feature(NAME [USES target...] [PACKAGES pkg-config-name...]) builds the folder NAME, embeds its
# openapi.json as NAME_files, and adds the NAME_feature that it defines to the list in list.h.
macro(feature name)
  daemon_module(${name} USES app ${ARGN})
  # A glob, so that a file that is written after the first build is noticed.
  file(GLOB description CONFIGURE_DEPENDS ${name}/openapi.json)
  if(description)
    embed_files(${name} ${name}_files ${CMAKE_CURRENT_SOURCE_DIR}/${name} openapi.json)
  endif()
  list(APPEND features ${name})
endmacro()

find_library(liquid_library liquid REQUIRED)

# Features open in this order and close in the reverse one. Each may use only earlier ones.
feature(stream PACKAGES zlib)
feature(measure USES storage)
feature(notes USES storage)
feature(history USES storage plot notes PACKAGES libzstd libarchive)
feature(mqtt PACKAGES libmosquitto)
feature(capture PACKAGES libarchive)
feature(audio USES capture ${liquid_library} PACKAGES libopusenc)
feature(recordings USES capture audio PACKAGES opusfile)
feature(decoders)
feature(events USES storage stream mqtt capture recordings decoders)
feature(emitters USES storage events history)
feature(alerts USES storage mqtt events emitters PACKAGES libcurl)
feature(report USES history emitters)
feature(sites USES stream mqtt PACKAGES zlib)
feature(rtl_tcp)
feature(band_plan)
feature(prebuild)
feature(coincidence USES events sites)
feature(replication USES history events emitters sites)

list(TRANSFORM features APPEND _feature OUTPUT_VARIABLE symbols)
list(JOIN symbols ", " declared)
list(JOIN symbols ", &" listed)
file(CONFIGURE OUTPUT list.c CONTENT [[
#include "features/list.h"
extern const struct feature ${declared};
const struct feature *const feature_list[] = {&${listed}, NULL};
]])
add_library(features STATIC ${CMAKE_CURRENT_BINARY_DIR}/list.c)
target_link_libraries(features PUBLIC ${features})
