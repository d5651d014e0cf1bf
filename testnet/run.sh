#!/bin/sh
# Builds wlsp2p, starts a mesh of daemons on loopback, and runs the example on it.
# --browsers adds headless tabs, from the chromium on PATH or in $CHROMIUM.
#
#   testnet/run.sh [DAEMONS] [--browsers N] [--once]
#   testnet/run.sh chaos [--seed S] [--rounds N] [--parallel N]
#   testnet/run.sh experiment migration|ranking|workload|airports [--out DIR] [--scale X] [--random N] [--redraw]
#   testnet/run.sh bench all|NAME... [--records N] [--rounds N]
set -eu

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
case ${1-} in
[0-9]*) set -- --daemons "$@" ;;
bench) # which builds its own wlsp2p
	shift
	export CGO_ENABLED=0 PATH="$PATH:/usr/sbin:/sbin"
	exec go run -C "$root" ./testnet/bench "$@"
	;;
esac

echo "Building bin/wlsp2p." >&2
CGO_ENABLED=0 go build -C "$root" -o bin/wlsp2p ./cmd/wlsp2p
if [ "${1-}" = experiment ]; then
	shift
	cd "$root" # so a relative --out starts at the checkout
	export CGO_ENABLED=0 PATH="$PATH:/usr/sbin:/sbin" # where Debian keeps ip and nft
	exec go run ./testnet/experiments "$@"
fi
exec "$root/bin/wlsp2p" testnet "$@"
