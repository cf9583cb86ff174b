# This image has never been built. Fill in the repository's address first.
FROM gcr.io/oss-fuzz-base/base-builder:ubuntu-24-04
RUN apt-get update && apt-get install -y --no-install-recommends \
	libbz2-dev libcapstone-dev libcmocka-dev libdw-dev libelf-dev libiberty-dev \
	libjson-c-dev liblzma-dev libprotobuf-c-dev libzstd-dev lld-19 llvm-19 ninja-build pkgconf \
	protobuf-c-compiler zip zlib1g-dev
RUN git clone --depth 1 REPOSITORY_ADDRESS $SRC/tracewalk
RUN cp $SRC/tracewalk/fuzz/oss-fuzz/build.sh $SRC/
WORKDIR $SRC/tracewalk
