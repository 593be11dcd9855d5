# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Packages of any Debian release, whichever the host has, and with no privilege.

# host_source LABEL SUITE: where the host's apt gets that archive from, if it does.
# Only downloaded lists carry the label that tells Debian's archive from others.
# shellcheck disable=SC2016
host_source() {
	{
		apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $1"
		apt-get indextargets --format '$(REPO_URI)' --no-release-info "Release: $2" 'Component: main'
	} | awk '!/^cdrom:/ && !found++'
}

mirror() {
	host_source Debian "$(host_suite)" | grep . || die "Debian's archive is not among apt's sources"
}

# open_archive ARCHITECTURE SUITE...: fetches the suites' lists into ./apt, for archive().
open_archive() {
	local main security suite

	main=$(mirror)
	security=$(host_source Debian-Security "$(host_suite)-security")
	mkdir -p apt/lists/partial
	for suite in "${@:2}"; do
		case $suite in
		*-security) echo "deb ${security:-${main%/}-security} $suite main" ;;
		*) echo "deb $main $suite main" ;;
		esac
	done >apt/sources.list
	# The host's proxies and keys still apply. Its hooks and preferences do not.
	cat >apt/config <<-EOF
		#clear APT::Update;
		#clear APT::Default-Release;
		#clear APT::Architectures;
		APT::Architectures { "amd64"; "$1"; };
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Dir::Cache "$PWD/apt";
		Dir::Cache::pkgcache "pkgcache.bin";
		Dir::Etc::Preferences "/dev/null";
		Dir::Etc::PreferencesParts "$PWD/apt/lists/partial";
		Dir::Etc::SourceList "$PWD/apt/sources.list";
		Dir::Etc::SourceParts "-";
		Dir::State::Lists "$PWD/apt/lists";
		Dir::State::status "/dev/null";
	EOF
	archive get update -qq >&2 || say "going on without the lists that apt could not fetch"
}

# archive get|cache ARGUMENT...
archive() {
	"apt-$1" -c apt/config "${@:2}"
}

download() {
	say "downloading $*"
	archive get download -qq "$@" >&2 || die "cannot download $*"
}

# Unpacks the downloaded packages in the current folder, and runs none of their scripts.
unpack_debs() {
	local deb

	for deb in *.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar x --no-same-owner --keep-directory-symlink
		rm "$deb"
	done
}
