package actors

import (
	"github.com/wlsp2p/wlsp2p/internal/connector"
	"github.com/wlsp2p/wlsp2p/internal/connector/file"
)

// The network connectors, by type.
var (
	receivers = map[string]func(connector.Env) (connector.Receiver, error){}

	senders = map[string]func(connector.Env) (connector.Sender, error){}

	// The location is that of a database which is a file.
	transactors = map[string]func(connector.Env, file.Location) (connector.Transactor, error){}
)
