// Package nexmark holds the Nexmark example, for the test and the benchmark that run it.
package nexmark

import "embed"

// Queries is their number. The first is q0.
const Queries = 23

// Files has the topologies, and the script that makes their events.
//
//go:embed *.yaml generate.js
var Files embed.FS
