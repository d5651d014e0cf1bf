// Package examples holds the example that `wlsp2p testnet` deploys, so that it
// works without a checkout.
package examples

import "embed"

// Files has the folder late-flights.
//
//go:embed late-flights/topology.yaml late-flights/*.js late-flights/flights.csv
var Files embed.FS
