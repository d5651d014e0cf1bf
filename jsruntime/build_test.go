package jsruntime

import (
	"bytes"
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// project writes files, given as name and text in turn, to a new folder.
func project(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for ; len(files) > 0; files = files[2:] {
		path := filepath.Join(dir, files[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// withPackage imports a file, and a package that loads Node's crypto only where
// it can, as crypto-js does.
var withPackage = []string{
	"my op.ts", "import { check } from './lib/check';\nimport pad from 'pad';\nexport default (r: number) => pad(check(r));\nexport function finish() {}",
	"lib/check.js", "// a secret comment\nexport function check(r) {\n  if (r < 0) throw new Error('negative');\n  return r;\n}",
	"node_modules/pad/package.json", `{"main": "pad.js", "browser": {"crypto": false}}`,
	"node_modules/pad/pad.js", "try { require('crypto') } catch {}\nmodule.exports = (n) => n.toFixed(n);",
}

func buildFile(t *testing.T, dir, name string) Bundle {
	t.Helper()
	bundle, err := Build(Source{Path: filepath.Join(dir, name)})
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

func TestBundleIsReproducibleAndPrivate(t *testing.T) {
	dir := project(t, withPackage...)
	bundle := buildFile(t, dir, "my op.ts")
	expect(t, "exports", bundle.Exports, "default", "finish")
	if other := buildFile(t, project(t, withPackage...), "my op.ts"); !bytes.Equal(bundle.Code, other.Code) {
		t.Error("the same files in another folder gave other bytes")
	}
	code, encoded, _ := strings.Cut(string(bundle.Code), ";base64,")
	sourceMap, err := base64.StdEncoding.DecodeString(encoded)
	if all := code + string(sourceMap); err != nil || strings.Contains(all, filepath.Base(filepath.Dir(dir))) || strings.Contains(all, "secret") {
		t.Errorf("the bundle holds a path or the source (%v):\n%s", err, all)
	}
}

func TestBundleRunsOnNode(t *testing.T) {
	bundle := buildFile(t, project(t, withPackage...), "my op.ts")
	node := exec.CommandContext(t.Context(), "node")
	node.Stdin = strings.NewReader(string(bundle.Code) + "console.log(wlsp2pOperator.default(2))")
	if out, err := node.CombinedOutput(); err != nil || string(out) != "2.00\n" {
		t.Errorf("node: %v: %s", err, out)
	}
}

func TestErrorsPointIntoTheUsersFiles(t *testing.T) {
	config := configure(t, "")
	config.Code, config.SkipErrors = buildFile(t, project(t, withPackage...), "my op.ts").Code, true
	expect(t, "records", outputLines(run(t, start(t, config), stateless("1", "-1", "500")).Outputs),
		`"1.0"`, "errors: …op: lib/check.js:3:…negative…", "errors: …op: my op.ts:3:…RangeError…")
}

func TestInlineCode(t *testing.T) {
	dir := project(t, withPackage...)
	bundle, err := Build(Source{Path: filepath.Join(dir, "topology.yaml"), Line: 12, Code: "import { check } from './lib/check';\nexport default (r: any) => check(r).a.b"})
	if err != nil {
		t.Fatal(err)
	}
	config := configure(t, "")
	config.Code = bundle.Code
	expect(t, "failure", []string{run(t, start(t, config), stateless("1")).Failure}, "operator op: topology.yaml:13:…TypeError…")

	_, err = Build(Source{Path: filepath.Join(dir, "topology.yaml"), Line: 12, Code: "\nlet = ;"})
	expectError(t, err, dir+"/topology.yaml:13:7: …")
}

func TestBuildErrors(t *testing.T) {
	for code, want := range map[string]string{
		"\nlet x = ;":                                         `op.js:2:9: Unexpected ";"; correct…`,
		"import fs from 'fs'":                                 `op.js:1:16: "fs" is one of Node's own modules…`,
		"import 'node:net'":                                   `op.js:1:8: "node:net" is one of Node's own modules…`,
		"import 'left-pad'":                                   `op.js:1:8: cannot find the package "left-pad"; install…`,
		"import './gone.js'":                                  `op.js:1:8: cannot find "./gone.js"; check the path…`,
		"import './broken.ts'":                                `broken.ts:2:…`,
		"import './style.css'":                                `op.js:1:1: …style sheet…`,
		"module.exports = (r) => r":                           `op.js:1:1: the script is CommonJS…export default…`,
		"await 1; export default 1":                           `op.js:1:1: await is not available at the top level…`,
		"\nexport default () => /(?<=/":                       `op.js:2:…`,
		"\nexport default () => /a{2,1}/":                     `op.js:2:22: the script engine cannot compile this…`,
		"export default '" + strings.Repeat("x", 8<<20) + "'": `op.js:1:1: …over the limit of 8 MB…`,
	} {
		dir := project(t, "op.js", code, "broken.ts", "\nlet x: = 1", "style.css", "a{color:red}")
		_, err := Build(Source{Path: filepath.Join(dir, "op.js")})
		expectError(t, err, dir+"/"+want)
	}
	_, err := Build(Source{Path: "testdata/gone.js"})
	expectError(t, err, "testdata/gone.js: cannot read the script: …; check its path")
}

func TestImpure(t *testing.T) {
	for expression, want := range map[string]bool{
		"r.date /* not Date.now() */":              false,
		"new Date(r.t) - Date.parse(r.u)":          false,
		"[ctx.meta.input, ctx.meta.path, Math.PI]": false,
		"Date.now()":                               true,
		"new Date()":                               true,
		"new Date":                                 true,
		"new Date(...r)":                           true,
		"new Date(Date.now())":                     true,
		"new Date(performance.now())":              true,
		"Intl.DateTimeFormat().format()":           true,
		"Math.random()":                            true,
		"Math[r]()":                                true,
		"crypto.getRandomValues(r)":                true,
		"ctx.meta.time":                            true,
		"ctx['meta'].peer":                         true,
		"(({ meta }) => ({ ...r, ...meta }))(ctx)": true,
	} {
		bundle, err := Build(Source{Path: "testdata/op.ts", Code: "export default (r, ctx) => " + expression})
		if err != nil || bundle.Impure != want {
			t.Errorf("%s: impure is %v (%v)", expression, bundle.Impure, err)
		}
	}
}
