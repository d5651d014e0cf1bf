package reference_test

import (
	"flag"
	"io/fs"
	"os"
	"testing"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/internal/reference"
	"github.com/wlsp2p/wlsp2p/node"
)

var update = flag.Bool("update", false, "rewrite the generated files")

const docs = "../../../docs/"

func compare(t *testing.T, name string, generate func(old string) string) {
	t.Helper()
	old, err := os.ReadFile(docs + name)
	ct.Must(t, err)
	switch want := generate(string(old)); {
	case want == string(old):
	case *update:
		ct.Must(t, os.WriteFile(docs+name, []byte(want), 0o600))
	default:
		t.Errorf("docs/%s is stale; run `go generate ./connector/...`", name)
	}
}

func TestTheSchemaIsCurrent(t *testing.T) {
	schema, err := reference.Schema(node.Connectors().Forms())
	ct.Must(t, err)
	compare(t, "topology.schema.json", func(string) string { return string(schema) })
}

func TestTheManualHasEveryKey(t *testing.T) {
	forms, shown := node.Connectors().Forms(), map[string]bool{}
	pages, err := fs.Glob(os.DirFS(docs), "*.md")
	ct.Must(t, err)
	for _, name := range pages {
		compare(t, name, func(old string) string { return reference.Page(old, forms, shown) })
	}
	for _, f := range forms {
		for _, k := range f.Keys {
			if !shown[f.Name()+": "+k.Name] || k.Doc == "" {
				t.Errorf("the manual does not describe `%s` of the %s; give it a Doc, and a generated table", k.Name, f.Name())
			}
		}
	}
}
