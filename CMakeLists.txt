cmake_minimum_required(VERSION 3.22)
project(pinsim VERSION 2.0.0 LANGUAGES CXX
        DESCRIPTION "Simulator of multithreaded page pinning and CFS bandwidth control in Linux")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")

option(PINSIM_WERROR "Treat warnings as errors" OFF)
option(PINSIM_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(PINSIM_FUZZ "Build the libFuzzer targets, with the sanitizers; needs Clang" OFF)

# No fused multiply-add, so that a seed gives the same run on every processor.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off
                    $<$<BOOL:${PINSIM_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC takes the files of a unity build for headers, and sees faults inside std::string and Eigen that are
  # not there.
  add_compile_options(-Wno-subobject-linkage -Wno-array-bounds -Wno-restrict -Wno-stringop-overflow
                      -Wno-stringop-overread -Wno-use-after-free -Wno-maybe-uninitialized)
  # It collects its garbage less often, and still stays under 1 GiB.
  add_compile_options(--param=ggc-min-heapsize=524288)
endif()
if(PINSIM_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(PINSIM_SANITIZE OR PINSIM_FUZZ)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(PINSIM_SANITIZE)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(SimGrid REQUIRED IMPORTED_TARGET simgrid)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(ICU REQUIRED IMPORTED_TARGET icu-uc)
find_library(csv_library csv REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(yaml-cpp REQUIRED)

# Each folder is compiled as one unit, since most of a file's cost is its headers. Small ones join a neighbour.
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
function(add_by_folder target)
  foreach(file ${ARGN})
    get_filename_component(folder ${file} DIRECTORY)
    string(REGEX REPLACE "^(sim/host/import/shell|sim/host)$" sim/host/import folder ${folder})
    string(REGEX REPLACE "^(sim/logs|sim/report)$" sim/io folder ${folder})
    string(REGEX REPLACE "^(models/core|models/machine)$" models/linux folder ${folder})
    string(REGEX REPLACE "^(models/jobs|models/jobs/parallel)$" models/jobs/steps folder ${folder})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  target_sources(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# add_layer(NAME OPTIMISATION FILE...)
function(add_layer name optimisation)
  add_library(${name} OBJECT)
  add_by_folder(${name} ${ARGN})
  target_compile_options(${name} PRIVATE ${optimisation})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC fmt::fmt)
  target_precompile_headers(${name} PRIVATE <fmt/format.h> <chrono> <cmath> <map> <memory> <numeric> <random> <span>
                                            <unordered_map> models/core/keys.hpp)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} models/*.cpp sim/*.cpp)
list(REMOVE_ITEM sources sim/cli/main.cpp)
macro(take_sources into pattern)
  set(${into} ${sources})
  list(FILTER ${into} INCLUDE REGEX "${pattern}")
  list(REMOVE_ITEM sources ${${into}})
endmacro()

# What runs once for a command gains nothing from being optimised, and takes half as long to compile without.
take_sources(once_sources "^sim/(cli|host|study|advice|observed|report/[a-z]+)/")
add_layer(pinsim_once -O0 ${once_sources})
# The models are the inner loop of every run, so they are optimised in every kind of build. The files that a
# batch of pages passes through are one unit, so that they are inlined into each other.
take_sources(model_sources "^models/")
add_layer(pinsim_models -O2 ${model_sources})
set_source_files_properties(
  models/core/event_queue.cpp models/machine/memory_bus.cpp models/linux/region.cpp models/linux/rwsem.cpp
  models/linux/scheduler.cpp models/linux/task.cpp models/jobs/guest/vfio_pin.cpp
  PROPERTIES UNITY_GROUP inner_loop)
# The rest runs for each point of a sweep, or each line of a file.
add_layer(pinsim_sim "" ${sources})

foreach(layer pinsim_once pinsim_sim)
  target_compile_definitions(${layer} PUBLIC PINSIM_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${layer} PUBLIC nlohmann_json::nlohmann_json yaml-cpp PkgConfig::SimGrid Eigen3::Eigen
                                        PkgConfig::hwloc PkgConfig::ICU pugixml::pugixml ${csv_library})
  target_precompile_headers(${layer} PRIVATE <nlohmann/json.hpp> <filesystem> <fstream>)
endforeach()
# Of the copies of an inline function the linker keeps the first, so the best optimised must come first.
set(layers pinsim_models pinsim_sim pinsim_once)

# Eigen and CLI11 are slow to compile, so the one file that has each stands alone.
set_source_files_properties(sim/study/least_squares.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_library(pinsim_main OBJECT sim/cli/main.cpp)
target_compile_options(pinsim_main PRIVATE -O0)
target_link_libraries(pinsim_main PUBLIC pinsim_once CLI11::CLI11)
add_executable(pinsim)
target_link_libraries(pinsim PRIVATE ${layers} pinsim_main)

# The build tree reaches configs/ as an installed program does, so no path of the checkout is compiled in.
file(REAL_PATH ${PROJECT_BINARY_DIR} build_folder)
file(REAL_PATH ${PROJECT_SOURCE_DIR} source_folder)
file(MAKE_DIRECTORY ${build_folder}/share/pinsim)
file(RELATIVE_PATH to_configs ${build_folder}/share/pinsim ${source_folder}/configs)
file(CREATE_LINK ${to_configs} ${build_folder}/share/pinsim/configs SYMBOLIC)

# The program writes its own man page, completion and schema, so they cannot go stale.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB_RECURSE configs CONFIGURE_DEPENDS configs/*)
add_custom_command(OUTPUT ${generated}/pinsim.1 ${generated}/pinsim ${generated}/scenario.schema.json
                   COMMAND pinsim generate man -o ${generated}/pinsim.1
                   COMMAND pinsim generate bash-completion -o ${generated}/pinsim
                   COMMAND pinsim show schema -o ${generated}/scenario.schema.json
                   DEPENDS pinsim ${configs} VERBATIM)
add_custom_target(program ALL DEPENDS ${generated}/pinsim.1)

# The program finds its files at ../share/pinsim, so these places are fixed within any prefix.
install(TARGETS pinsim DESTINATION bin)
install(DIRECTORY configs DESTINATION share/pinsim)
install(FILES ${generated}/scenario.schema.json DESTINATION share/pinsim)
install(FILES ${generated}/pinsim.1 DESTINATION share/man/man1)
install(FILES ${generated}/pinsim DESTINATION share/bash-completion/completions)
install(FILES README.md DESTINATION share/doc/pinsim OPTIONAL)
install(DIRECTORY docs results DESTINATION share/doc/pinsim OPTIONAL)

set(CPACK_PACKAGE_CONTACT "The pinsim project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS gnuplot-nox)
set(CPACK_PACKAGE_DESCRIPTION "It runs YAML scenarios of guests and cgroups, sweeps their parameters,
and checks its models against measured tables.")
include(CPack)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
