# As an ESP-IDF component, this file is first read as a script, where no project can be declared.
if(ESP_PLATFORM)
  idf_component_register(SRC_DIRS src INCLUDE_DIRS src)
  target_compile_options(${COMPONENT_LIB} PRIVATE -O2 -fno-math-errno -ffp-contract=off)
  return()
endif()

cmake_minimum_required(VERSION 3.13)
project(edge_nsvm LANGUAGES C)

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(edge_nsvm STATIC ${sources})
target_include_directories(edge_nsvm PUBLIC src)
target_compile_features(edge_nsvm PUBLIC c_std_99)
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  # Without fused multiply-adds, the scores round as they do in Python.
  target_compile_options(edge_nsvm PRIVATE -O2 -fno-math-errno -ffp-contract=off)
  target_link_libraries(edge_nsvm PUBLIC m)
endif()
if(PICO_SDK_VERSION_STRING)
  # The SDK's stack of 2 KiB is too small. This is the whole bank that it lies in.
  target_compile_definitions(edge_nsvm PUBLIC PICO_STACK_SIZE=0x1000)
endif()
if(ANDROID)
  set_target_properties(edge_nsvm PROPERTIES POSITION_INDEPENDENT_CODE ON)
endif()

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_CROSSCOMPILING)
  add_executable(classify examples/classify.c)
  target_link_libraries(classify PRIVATE edge_nsvm)
endif()
