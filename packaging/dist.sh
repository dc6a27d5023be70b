#!/bin/sh
# Writes a release into dist/: static binaries, the files that go with them, and checksums.
# VERSION is the stamp. TARGETS narrows the platforms, and DIST names another folder.
set -eu
cd "$(dirname "$0")/.."

version=${VERSION:-dev}
targets=${TARGETS:-linux-amd64 linux-arm64 darwin-amd64 darwin-arm64}
dist=${DIST:-dist}

build() {
	CGO_ENABLED=0 GOOS=${1%-*} GOARCH=${1#*-} go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$2" ./cmd/replicant
}

mkdir -p "$dist"
rm -f "$dist"/replicant-* "$dist/SHA256SUMS"
for target in $targets; do
	echo "building $dist/replicant-$target"
	build "$target" "$dist/replicant-$target"
done

# The completion scripts are printed by a binary that runs here.
host=$(go env GOHOSTOS)-$(go env GOHOSTARCH)
printer=$dist/replicant-$host
if [ ! -x "$printer" ]; then
	printer=$(mktemp)
	trap 'rm -f "$printer"' EXIT
	build "$host" "$printer"
fi
for shell in bash zsh fish; do
	"$printer" completion "$shell" >"$dist/replicant.$shell"
done
cp LICENSE config.example.toml packaging/replicant.service "$dist"
# shellcheck disable=SC2086 # one argument for each platform
packaging/notices.sh $targets >"$dist/THIRD_PARTY_NOTICES"

cd "$dist"
sum=sha256sum
command -v "$sum" >/dev/null || sum='shasum -a 256'
$sum replicant* LICENSE THIRD_PARTY_NOTICES config.example.toml >SHA256SUMS
echo "replicant $version is in $dist"
