// The tests here hold the module as a whole to its architecture: imports point
// one way, and the protocol logic has neither a network nor a clock.
package wlsp2p_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

const module = "github.com/wlsp2p/wlsp2p/"

// A layer is some folders, each with all beneath it.
type layer struct {
	folders []string
	imports []string // beside a folder's own packages and the leaves
	pure    bool     // time and messages are passed in
}

var (
	leaves = []string{
		"internal/agenda", "internal/durable", "internal/invite", "internal/lane", "internal/ledger", "internal/plan", "internal/portable",
		"internal/query", "internal/record", "internal/topology", "internal/wire",
	}
	parts  = []string{"p2p", "jsruntime", "connector", "scheduler"}
	daemon = slices.Concat(parts, []string{"actors", "browser"})

	// A file belongs to the first layer that holds it.
	layers = []layer{
		{folders: []string{"cmd/wlsp2p"}, imports: slices.Concat(daemon, []string{"node", "testnet", "examples", "docs"})},
		{folders: []string{"testnet"}, imports: slices.Concat(daemon, []string{"node", "examples"})},
		{folders: []string{"examples/deploy"}, imports: []string{"p2p"}},
		{folders: []string{"examples/embed"}, imports: []string{"node", "connector"}},
		{folders: []string{"node"}, imports: daemon},
		{folders: []string{"actors/peer/host", "actors/supervisor/supervise", "actors/coordinator/cluster"}, imports: []string{"scheduler"}, pure: true},
		{folders: []string{"actors/keeper/replica"}, pure: true},
		{folders: []string{"actors"}, imports: parts},
		{folders: []string{"p2p", "jsruntime", "connector", "browser", "examples", "docs"}},
		{folders: append([]string{"scheduler"}, leaves...), pure: true},
	}

	network = []string{"net", "crypto/tls", "os/exec", "golang.org/x/net", "github.com/libp2p", "github.com/asynkron"}
	clock   = []string{"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTicker", "NewTimer"}
)

func TestArchitecture(t *testing.T) {
	for _, violation := range violations(t, os.DirFS(".")) {
		t.Error(violation)
	}
}

func TestViolationsAreFound(t *testing.T) {
	for _, c := range []struct{ file, code, want string }{
		{"p2p/x.go", `import "` + module + `actors"`, "p2p may not import actors"},
		{"p2p/internal/link/x.go", `import "` + module + `jsruntime"`, "p2p may not import jsruntime"},
		{"actors/x.go", `import "` + module + `node/api"`, "actors may not import node/api"},
		{"internal/lane/x.go", `import "` + module + `connector/file"`, "may not import connector/file"},
		{"internal/ledger/x_windows.go", `import "net/http"`, "may not use the network"},
		{"scheduler/x.go", `import "time"; var _ = time.Now()`, "may not use the clock"},
		{"internal/lane/work/x.go", `import wall "time"; var _ = wall.Sleep`, "may not use the clock"},
		{"internal/lanes/x.go", ``, "belongs to no layer"},
	} {
		got := violations(t, fstest.MapFS{c.file: {Data: []byte("package x; " + c.code)}})
		if len(got) != 1 || !strings.Contains(got[0], c.want) {
			t.Errorf("%s with %s: got %q, want %q", c.file, c.code, got, c.want)
		}
	}
}

// violations reads the source itself, and so sees the files of every platform.
// Tests may import what they like.
func violations(t *testing.T, tree fs.FS) (found []string) {
	t.Helper()
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", "testdata"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, fault := range faults(name, file) {
			found = append(found, name+": "+fault)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func faults(name string, file *ast.File) (found []string) {
	i := slices.IndexFunc(layers, func(l layer) bool { return within(name, l.folders) != "" })
	if i < 0 {
		return []string{"its folder belongs to no layer; add it to the table of layers"}
	}
	l := layers[i]
	home := within(name, l.folders)
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, `"`)
		folder, ours := strings.CutPrefix(imported, module)
		switch {
		case ours && within(folder, slices.Concat([]string{home}, l.imports, leaves)) == "":
			found = append(found, fmt.Sprintf("%s may not import %s", home, folder))
		case l.pure && within(imported, network) != "" && imported != "net/netip" && imported != "net/url": // which only parse
			found = append(found, fmt.Sprintf("%s may not use the network (%s)", home, imported))
		case l.pure && imported == "time":
			for _, function := range uses(file, spec, clock) {
				found = append(found, fmt.Sprintf("%s may not use the clock (time.%s)", home, function))
			}
		}
	}
	return found
}

// within returns the folder that is or holds name, if any.
func within(name string, folders []string) string {
	for _, folder := range folders {
		if strings.HasPrefix(name+"/", folder+"/") {
			return folder
		}
	}
	return ""
}

// uses returns those of an imported package's names that a file mentions.
func uses(file *ast.File, spec *ast.ImportSpec, names []string) (used []string) {
	local := path.Base(strings.Trim(spec.Path.Value, `"`))
	if spec.Name != nil {
		local = spec.Name.Name
	}
	for node := range ast.Preorder(file) {
		if s, ok := node.(*ast.SelectorExpr); ok && slices.Contains(names, s.Sel.Name) {
			if x, ok := s.X.(*ast.Ident); ok && x.Name == local {
				used = append(used, s.Sel.Name)
			}
		}
	}
	return used
}
