# embed_files(TARGET SYMBOL FOLDER FILE...) compiles files into a target as
#
#     const struct embedded_file { const char *name; const char *bytes; size_t size; } SYMBOL[];
#
# Names are relative to FOLDER, each file has a NUL after its last byte, and a NULL name ends the
# table. At build time this same file runs as a script and writes the table.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(embed_files target symbol folder)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
    list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE paths)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DFOLDER=${folder} "-DNAMES=${ARGN}"
              -DOUTPUT=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${paths} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      COMMENT "Embedding ${symbol}"
      VERBATIM)
    target_sources(${target} PRIVATE ${output})
  endfunction()
  return()
endif()

set(arrays "")
set(rows "")
set(index 0)
foreach(name IN LISTS NAMES)
  file(READ ${FOLDER}/${name} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const unsigned char file_${index}[] = {${bytes}0};\n")
  string(APPEND rows "    {\"${name}\", (const char *)file_${index}, sizeof file_${index} - 1},\n")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE ${OUTPUT} "#include <stddef.h>
struct embedded_file { const char *name; const char *bytes; size_t size; };
${arrays}const struct embedded_file ${SYMBOL}[] = {
${rows}    {NULL, NULL, 0}};
")
