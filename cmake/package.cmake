# The Debian package that cpack makes.
set(TRACEWALK_MAINTAINER "not filled in" CACHE STRING "The .deb's maintainer: NAME <ADDRESS>")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION
	"The tracewalk command and libtracewalk decode ETMv4, ETE and SPE trace into
profiles, reports, dumps and the history of a thread.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "${TRACEWALK_MAINTAINER}")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers ${PROJECT_BINARY_DIR}/shlibs)
file(WRITE ${PROJECT_BINARY_DIR}/triggers "activate-noawait ldconfig\n")
file(WRITE ${PROJECT_BINARY_DIR}/shlibs
	"libtracewalk ${abi_version} tracewalk (>= ${PROJECT_VERSION})\n")
# For debuginfod, for the emulated driver, and for linking the static library.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libdebuginfod1, qemu-user, libcapstone-dev, libelf-dev, \
libjson-c-dev, liblzma-dev, libprotobuf-c-dev, libzstd-dev, zlib1g-dev")
include(CPack)
