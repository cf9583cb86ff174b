# The libraries that libtracewalk needs, as the target tracewalk_dependencies.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

set(TRACEWALK_MODULES capstone libelf liblzma libzstd zlib json-c libprotobuf-c)
pkg_check_modules(TRACEWALK_DEPS REQUIRED IMPORTED_TARGET ${TRACEWALK_MODULES})

add_library(tracewalk_dependencies INTERFACE)
target_link_libraries(tracewalk_dependencies INTERFACE PkgConfig::TRACEWALK_DEPS Threads::Threads)
