// Package docs holds the part of the manual that the binary hands out.
package docs

import _ "embed" // for the directive

// TopologySchema is the JSON Schema of a topology file.
//
//go:embed topology.schema.json
var TopologySchema string
