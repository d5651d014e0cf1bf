package sql

import (
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const defaultOverlap = "1m"

// Definitions returns the SQL source and sink.
func Definitions() []connector.Definition {
	url := topology.KeyURL("`sqlite:PATH`, which is placed and confined like a file; or a [`postgres://` or `mysql://` URL](#servers)",
		"postgres", "postgresql", "mysql", "mariadb", "sqlite")
	url.FileScheme = "sqlite:"
	return []connector.Definition{{
		Type: "sql", Doc: "Polls a query of PostgreSQL, MySQL or SQLite.",
		Keys: []connector.Key{url, {
			Name: "query", Required: true, Verbatim: true, Doc: "A `SELECT` in the database's own SQL. Each row is a record",
		}, {
			Name: "every", Type: connector.Duration, Default: "1m", Field: func(s *connector.Settings) any { return &s.Every },
			Doc: "The time between polls",
		}, {
			Name: "cursor", Doc: "A column of the query that is higher in newer rows, such as an id or a time. With it, each row comes once",
		}, {
			Name: "overlap", Type: connector.Duration, Implied: "`" + defaultOverlap + "`",
			Doc: "How long after a higher row a lower one may still commit",
		}, connector.KeyStart("With `cursor`"), topology.KeyUsername, topology.KeyPassword, topology.KeyTLS, topology.KeyTimeout},
		Check: checkSource, NewReceiver: receiverFor,
		Abilities: func(s *connector.Settings) connector.Abilities {
			return connector.Abilities{Table: s.Option("cursor") == ""}
		},
	}, {
		Type: "sql", Doc: "Writes rows to PostgreSQL, MySQL or SQLite.",
		Keys: []connector.Key{url, {
			Name: "table", Required: true, Field: func(s *connector.Settings) any { return &s.Table },
			Doc: "On a server also `schema.table`. It is quoted, so its case counts",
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

func checkSource(s *connector.Settings, complain connector.Complain) {
	checkSettings(s, complain)
	connector.CheckStart(s, complain)
	for _, key := range []string{"overlap", "start"} {
		if s.Option(key) != "" && s.Option("cursor") == "" {
			complain(key, "`%s:` needs a `cursor:`, since without one each poll returns every row; add one, or remove it", key)
		}
	}
}

// locate returns where a SQLite database is, if the daemon may use it.
func locate(env connector.Env) (file.Location, error) {
	if env.Spec.Path == "" {
		return file.Location{}, nil
	}
	return file.Locate(env.Spec, env.Host.Deployer, env.Host.Folders)
}

func receiverFor(env connector.Env) (connector.Receiver, error) {
	at, err := locate(env)
	if err != nil {
		return nil, err
	}
	return NewSource(env, at)
}

func senderFor(env connector.Env) (connector.Sender, error) {
	at, err := locate(env)
	if err != nil {
		return nil, err
	}
	transactor, err := NewSink(env, at)
	return connector.Once(env, transactor), err
}
