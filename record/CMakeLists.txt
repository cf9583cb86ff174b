# Making captures. None of this is in libtracewalk.
file(GLOB record_sources CONFIGURE_DEPENDS *.c encoder/*.c)

add_library(tracewalk_record STATIC ${record_sources})
target_link_libraries(tracewalk_record PUBLIC tracewalk_inner)
