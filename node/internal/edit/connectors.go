package edit

import (
	"cmp"
	"context"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// keyTypes names the types of key that a form has a field for. Any other is typed as YAML.
var keyTypes = map[topology.KeyType]string{
	topology.Text: "text", topology.Secret: "secret", topology.Boolean: "boolean", topology.Integer: "integer",
	topology.Duration: "duration", topology.Texts: "texts", topology.Names: "texts", topology.Integers: "integers",
}

// ListConnectors implements api.Console.
func (e *Editor) ListConnectors(context.Context) ([]api.Connector, error) {
	connectors := []api.Connector{}
	for _, f := range e.Connectors.Forms() {
		if f.Medium == topology.Stream { // a daemon has no standard input or output
			continue
		}
		c := api.Connector{Type: f.Type, Role: f.Role, Title: f.Name(), Doc: f.Doc, Keys: []api.Key{}}
		for _, k := range f.Keys {
			key := api.Key{
				Name: k.Name, Type: cmp.Or(keyTypes[k.Type], "yaml"), Doc: k.Doc, Required: k.Required || k.Name == f.When,
				Default: k.Implied, Choices: k.Choices, Schemes: k.Schemes,
			}
			if k.Type == topology.Texts && k.Template { // the one topic of a sink
				key.Type = "text"
			}
			if k.Default != "" {
				key.Default = "`" + k.Default + "`"
			}
			c.Keys = append(c.Keys, key)
		}
		connectors = append(connectors, c)
	}
	return connectors, nil
}
