package websocket

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Definitions returns the WebSocket source and sink.
func Definitions() []connector.Definition {
	shared := []connector.Key{
		topology.KeyURL("The `ws://` or `wss://` URL to connect to", "ws", "wss"),
		topology.KeyHeaders.Described("Of the request that opens the connection, such as `Origin` or `Sec-WebSocket-Protocol`"),
		topology.KeyToken, topology.KeyUsername, topology.KeyPassword, topology.KeyTLS, topology.KeyFormat, topology.KeyTimeout,
	}
	return []connector.Definition{{
		Type: "websocket", Doc: "Reads the messages of a WebSocket server.",
		Keys: append(slices.Clone(shared), connector.Key{
			Name: "send", Type: topology.Custom, Schema: topology.KeyBody.Schema,
			Doc:   "The first message of each connection, such as a subscription: text, or a structure that is sent as JSON",
			Parse: func(v topology.Value, s *connector.Settings) { s.Body = v.Template() },
		}),
		NewReceiver: NewSource,
	}, {
		Type: "websocket", Doc: "Sends messages to a WebSocket server.",
		Keys:      append(slices.Clone(shared), topology.KeyPayload, topology.KeyBody),
		Abilities: func(*connector.Settings) connector.Abilities { return connector.Abilities{SecretPath: true} },
		NewSender: NewSink,
	}}
}
