# Makes a sound OpenCL driver misbehave: LD_PRELOAD=build/libodd_driver.so.
add_library(odd_driver MODULE odd_driver.c)
target_include_directories(odd_driver SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_link_libraries(odd_driver PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(odd_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
