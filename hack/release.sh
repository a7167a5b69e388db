#!/usr/bin/env bash
# Writes a release into OUT: the image in OUT/image, and the files to download in OUT/files. It publishes nothing.
# `make release` sets the variables.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${VERSION:?}" "${PLATFORMS:?}" "${REGISTRY:?}" "${HOMEPAGE:?}" "${LDFLAGS:?}" "${OUT:?}"
cli=${CLI:-./cmd/foresail}
adapter=${ADAPTER:-./cmd/adapter}

fail() {
  echo "release: $*" >&2
  exit 1
}

# Helm and krew need a semantic version, and an image's tag cannot hold a plus sign.
number='(0|[1-9][0-9]*)'
[[ $VERSION =~ ^v$number\.$number\.$number(-[0-9A-Za-z.-]+)?$ ]] ||
  fail "VERSION is \"$VERSION\"; want one such as v1.2.3 or v1.2.3-rc.1"

read -ra platforms <<<"${PLATFORMS//,/ }"
known=$(go tool dist list)
architectures=
for platform in "${platforms[@]}"; do
  grep -qxF -- "$platform" <<<"$known" || fail "\"$platform\" is not one of Go's platforms, such as linux/amd64"
  [[ $platform != linux/* ]] || architectures+=${architectures:+,}${platform#linux/}
done
[ -n "$architectures" ] || fail "PLATFORMS has no linux platform, which the image needs"

image=$REGISTRY/foresail
downloads=$HOMEPAGE/releases/download/$VERSION
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
files=$work/files
mkdir "$files"

archive_name() { echo "foresail_${VERSION}_${1/\//_}.tar.gz"; }

program_name() {
  if [[ $1 == windows/* ]]; then echo foresail.exe; else echo foresail; fi
}

# An archive has fixed owners and dates, so the same program gives the same sum.
write_archive() {
  local platform=$1 folder=$work/$1 program
  program=$(program_name "$platform")
  CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build -ldflags "$LDFLAGS" -o "$folder/$program" "$cli"
  cp LICENSE "$folder"
  tar -C "$folder" --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX --mtime=2000-01-01T00:00:00Z -c LICENSE "$program" |
    gzip -n >"$files/$(archive_name "$platform")"
}

# replace prints a file with one text put for another, and fails if the file no longer has it.
replace() {
  local text
  text=$(<"$1")
  [[ $text == *"$2"* ]] || fail "$1 no longer has \"$2\""
  printf '%s\n' "${text//"$2"/"$3"}"
}

# The released chart and manifests name the released image, and need no checkout.
write_manifests() {
  local chart=$work/chart
  cp -R manifests/chart "$chart"
  replace manifests/chart/values.yaml "repository: foresail" "repository: $image" >"$chart/values.yaml"
  replace manifests/chart/templates/NOTES.txt manifests/chart "$downloads/foresail-${VERSION#v}.tgz" >"$chart/templates/NOTES.txt"
  helm package "$chart" --version "${VERSION#v}" --app-version "$VERSION" --destination "$files" >/dev/null
  replace manifests/install.yaml foresail:dev "$image:$VERSION" >"$files/install.yaml"
  cp manifests/apiservice.yaml "$files"
}

krew_manifest() {
  cat <<END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: foresail
spec:
  version: $VERSION
  homepage: $HOMEPAGE
  shortDescription: Backtest, adopt and inspect HPAs for Foresail
  description: |
    Replays an HPA's history to show what Foresail would save, hands the HPA
    to Foresail or takes it back, and explains each decision.
  caveats: |
    Backtests need no install. Adopting an HPA needs the adapter in the cluster.
  platforms:
END
  local platform archive
  for platform in "${platforms[@]}"; do
    archive=$(archive_name "$platform")
    cat <<END
    - selector:
        matchLabels:
          os: ${platform%/*}
          arch: "${platform#*/}"
      uri: $downloads/$archive
      sha256: "$(sha256sum <"$files/$archive" | cut -d ' ' -f 1)"
      bin: $(program_name "$platform")
END
  done
}

write_manifests
for platform in "${platforms[@]}"; do
  write_archive "$platform"
done
krew_manifest >"$files/foresail.yaml"
(cd "$files" && sha256sum -- *) >"$work/SHA256SUMS"
mv "$work/SHA256SUMS" "$files"
go run ./hack/image -name "$image:$VERSION" -arch "$architectures" -ldflags "$LDFLAGS" -layout "$work/image" "$adapter"

# Only a whole release replaces the last one.
mkdir -p "$OUT"
rm -rf "$OUT/files" "$OUT/image"
mv "$files" "$work/image" "$OUT"
echo "Wrote $image:$VERSION to $OUT/image, and in $OUT/files:"
ls "$OUT/files"
