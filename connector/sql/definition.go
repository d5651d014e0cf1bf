package sql

import (
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Definitions returns the SQL sink.
func Definitions() []connector.Definition {
	url := topology.KeyURL("`sqlite:PATH`, which is placed and confined like a file; or a `postgres://` URL, with options such as "+
		"`?sslmode=verify-full`. Commas separate hosts, which are tried in turn for up to 10 s each", "postgres", "postgresql", "sqlite")
	url.FileScheme = "sqlite:"
	return []connector.Definition{{
		Type: "sql", Doc: "Writes rows to PostgreSQL or SQLite.", WrongRole: "to read a table, export it to a file",
		Keys: []connector.Key{url, {
			Name: "table", Required: true, Field: func(s *connector.Settings) any { return &s.Table },
			Doc: "In PostgreSQL also `schema.table`. It is quoted, so its case counts",
		}, {
			Name: "upsert", Type: topology.Names, Field: func(s *connector.Settings) any { return &s.Upsert },
			Doc: "The columns that identify a row, which a later record updates. They need a primary key or a unique index",
		}, {
			Name: "columns", Type: topology.Names, Field: func(s *connector.Settings) any { return &s.Columns },
			Doc: "Writes only these",
		}, topology.KeyUsername, topology.KeyPassword, topology.KeyTLS, topology.KeyTimeout},
		Check: checkSettings, NewSender: senderFor,
	}}
}

func checkSettings(s *connector.Settings, complain connector.Complain) {
	if strings.HasPrefix(s.URL, "sqlite:") && (s.Written == "" || strings.Contains(s.Written, "${")) {
		complain("url", "a SQLite database is named by its path alone, such as sqlite:readings.db")
	}
}

func senderFor(env connector.Env) (_ connector.Sender, err error) {
	var at file.Location
	if env.Spec.Path != "" {
		if at, err = file.Locate(env.Spec, env.Host.Deployer, env.Host.Folders); err != nil {
			return nil, err
		}
	}
	transactor, err := NewSink(env, at)
	return connector.Once(env, transactor), err
}
