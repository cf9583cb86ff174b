# shellcheck shell=bash
# Debian's arm64 packages, unpacked and not installed. apt keeps its lists in a folder of ours, so
# that the system stays as it is.

# arm64_apt FOLDER apt-get|apt-cache ARGUMENT...
arm64_apt() {
	local apt=$1/apt
	local options=(-qq -o "Dir::State=$apt" -o Dir::State::status=/dev/null -o "Dir::Cache=$apt"
		-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Acquire::Languages=none
		-o "APT::Sandbox::User=$(id -un)")

	if [ ! -d "$apt" ]; then
		mkdir -p "$apt/lists/partial"
		apt-get "${options[@]}" update >&2
	fi
	env -C "$apt" "$2" "${options[@]}" "${@:3}"
}

# unpack_arm64 FOLDER PACKAGE...: the folder is absolute. Its file "packages" is written last.
unpack_arm64() {
	local folder=$1 deb versions=""

	arm64_apt "$folder" apt-get download "${@:2}"
	for deb in "$folder"/apt/*.deb; do
		dpkg-deb -x "$deb" "$folder"
		versions+=$(dpkg-deb --show "$deb")$'\n'
	done
	rm -r "$folder/apt"
	printf %s "$versions" >"$folder/packages"
}
