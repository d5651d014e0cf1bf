package p2p

import "github.com/wlsp2p/wlsp2p/internal/wire"

// The protobuf messages by which another program deploys a topology.
// docs/pubsub.md describes the exchange, and examples/deploy carries it out.
type (
	// Deploy is the payload to Sign and Publish.
	Deploy = wire.Deploy
	// Catalog asks a daemon's keeper for its Listing of each topology, and answers.
	Catalog = wire.Catalog
	// Listing is what every daemon knows of a topology.
	Listing = wire.Listing
	// CodeRequest asks the deployer for bundles.
	CodeRequest = wire.CodeRequest
	// Code answers a CodeRequest.
	Code = wire.Code
	// Command asks a topology's keepers for its status.
	Command = wire.Command
	// Reply answers a Command.
	Reply = wire.Reply
)
