add_library(faults MODULE faults.c)
target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(faults PRIVATE ${OpenCL_INCLUDE_DIRS})
set_target_properties(faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
