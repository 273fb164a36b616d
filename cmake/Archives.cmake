# What cpack makes: a .deb and a tarball, each with the program, the libraries and the manual.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME asr-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The asr project")
set(CPACK_PACKAGE_CONTACT "The asr project" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_DESCRIPTION "One native program and a static library, with no Python underneath.")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION sound)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libarchive is loaded at run time, for PyTorch's and NeMo's files, so dpkg-shlibdeps cannot detect it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libarchive13 | libarchive13t64")
# libcurl is loaded at run time, only for downloads, so dpkg-shlibdeps cannot detect it. ffmpeg is run
# to read M4A and video.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4 | libcurl4t64, ca-certificates, ffmpeg")
# These packages are needed only to build programs against the static libraries.
string(JOIN ", " CPACK_DEBIAN_PACKAGE_SUGGESTS g++ pkg-config libdnnl-dev libfmt-dev libhwy-dev libmd-dev libmpg123-dev
  libopus-dev libsentencepiece-dev libsndfile1-dev libsoxr-dev libtomlplusplus-dev libutf8proc-dev libxxhash-dev
  libyaml-dev zlib1g-dev)
include(CPack)
