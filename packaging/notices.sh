#!/bin/sh
# Prints the licences and notices of Go and of each module that is linked for the given platforms, such as linux-amd64.
# They are sought from a package's folder up to its module's.
set -eu
cd "$(dirname "$0")/.."

for target in "$@"; do
	CGO_ENABLED=0 GOOS=${target%-*} GOARCH=${target#*-} go list -deps \
		-f '{{if and .Module (not .Module.Main)}}{{.Module.Path}}@{{.Module.Version}}|{{.Module.Dir}}|{{.Dir}}{{end}}' ./cmd/replicant
done | while IFS='|' read -r module root dir; do
	while [ "${#dir}" -ge "${#root}" ]; do
		find "$dir" -maxdepth 1 -type f \( -iname '*licen[cs]e*' -o -iname 'notice*' -o -iname 'copying*' -o -iname 'patents*' \) ! -name '*.go' ! -name '*.sh' |
			while read -r file; do echo "$module${file#"$root"}|$file"; done
		dir=${dir%/*}
	done
done | { echo "$(go env GOVERSION)|$(go env GOROOT)/LICENSE" && LC_ALL=C sort -u; } | while IFS='|' read -r title file; do
	printf '======== %s\n\n' "$title"
	cat "$file" 2>/dev/null || cat "${file%/*}/../LICENSE" # Homebrew keeps Go's beside GOROOT
	echo
done
