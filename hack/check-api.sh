#!/usr/bin/env bash
# Fails if a program written against pkg/ at the given commit may no longer compile.
set -euo pipefail
cd "$(dirname "$0")/.."
released=${1:?usage: check-api.sh COMMIT}

git cat-file -e "$released^{commit}" || { echo "Commit $released is not in this clone: run \`git fetch --unshallow\`." >&2; exit 1; }
apidiff=$(go tool -C hack/tools/apidiff -n apidiff)
old=$(mktemp -d)
trap 'rm -rf "$old"' EXIT
git archive "$released" | tar -x -C "$old"
packages=$(go list -C "$old" ./pkg/...)

status=0
for package in $packages; do
  (cd "$old" && "$apidiff" -w api.export "$package")
  # apidiff exits with 0 whatever it finds.
  changes=$("$apidiff" -incompatible "$old/api.export" "$package")
  if [ -n "$changes" ]; then
    printf '%s breaks its API at %s:\n%s\n' "$package" "$released" "$changes" >&2
    status=1
  fi
done
exit "$status"
