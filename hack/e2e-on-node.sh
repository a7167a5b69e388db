#!/usr/bin/env bash
# Runs `make e2e` on a one-node cluster that a script provides, for machines that cannot run kind.
# The script must have the commands up, down, kubeconfig, `load ARCHIVE` and `net COMMAND`.
set -euo pipefail
node=$(realpath "${1:?usage: e2e-on-node.sh NODE_SCRIPT [MAKE_ARGUMENT...]}")
shift

# The node's network has no way out, so whatever the tests need is fetched first.
go mod download
go run ./hack/install kubectl helm prometheus vpa >/dev/null

# Checked before the trap is set, to spare a node that someone else started.
kubeconfig=$("$node" kubeconfig)
if [ -e "$kubeconfig" ]; then
  echo "A node is already up, or was not torn down: run $node down" >&2
  exit 1
fi
trap '"$node" down' EXIT
"$node" up
E2E_KUBECONFIG=$kubeconfig E2E_LOAD_IMAGE="$node load" "$node" net make e2e "$@"
