package edit_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/actors/operator/runner"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/bundle"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/daemon"
	"github.com/wlsp2p/wlsp2p/node/internal/edit"
	"github.com/wlsp2p/wlsp2p/node/sources"
	"github.com/wlsp2p/wlsp2p/p2p"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// load writes some files to a new folder, and loads the topology among them.
func load(t *testing.T, main string, files map[string]string) *topology.Topology {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return must(topology.Load(filepath.Join(dir, main), node.Connectors()))
}

func wantWords(t *testing.T, got any, words string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), words) {
		t.Errorf("got %v, want the words %q", got, words)
	}
}

const certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"

var project = map[string]string{
	"shop/topology.yaml": `operators:
  in: {source: {type: file, path: ../in.csv}}
  a: {from: in, script: a.ts}
  b:
    from: a
    code: |
      import { twice } from "@lib/twice";
      export default (é) => twice(é);
  q: {query: STREAM x FROM b}
  out: {from: q, sink: {type: http, url: "https://example.invalid/", tls: {ca: ca.pem}}}
`,
	"shop/ca.pem":    certificate + "PRIVATE KEY",
	"shop/a.ts":      `import p from "p"; import data from "./data.json" with { type: "json" }; export default () => p(data);`,
	"shop/data.json": `[1]`,
	"shop/unused.js": `PRIVATE`,
	"lib/twice.js":   `export const twice = (x) => [x, x];`,
	"tsconfig.json":  `{"compilerOptions": {"paths": {"@lib/*": ["./lib/*"]}}}`,
	"package.json":   `{"type": "module"}`,

	"node_modules/p/package.json":      `{"main": "dist/i.js", "browser": {"fs": false, "./dist/n.js": false}}`,
	"node_modules/p/dist/package.json": `{"type": "commonjs"}`,
	"node_modules/p/dist/i.js":         `module.exports = require("@s/q").q;`,
	"node_modules/@s/q/package.json":   `{"browser": {"fs": false, "./n.js": false}}`,
	"node_modules/@s/q/index.js":       `require("fs"); require("./n.js"); exports.q = (x) => x;`,
	"node_modules/@s/q/n.js":           `require("net");`,
	"node_modules/idle/index.js":       ``,
}

func TestACopyOfTheSourcesBundlesAsTheOriginalDid(t *testing.T) {
	original := load(t, "shop/topology.yaml", project)
	deployed := must(bundle.WithSources(original))
	rebuild := func(edits map[string]string) (api.Deployment, []api.Problem) {
		archive := must(sources.Decode(deployed.Bundles[original.Sources]))
		if err := archive.Edit(edits); err != nil {
			t.Fatal(err)
		}
		files := must(archive.Unpack())
		defer files.Close()
		var d api.Deployment
		top, err := topology.Load(files.Path(files.Main), node.Connectors())
		if err == nil {
			err = top.Rebase(files.Folder, nil)
		}
		if err == nil {
			d, err = bundle.FromCopy(top, files)
		}
		return d, files.Problems(err, top)
	}

	archive := must(sources.Decode(deployed.Bundles[original.Sources]))
	wantWords(t, slices.Sorted(maps.Keys(archive.Texts())), "[../lib/twice.js a.ts ca.pem data.json topology.yaml]")
	wantWords(t, archive.Packages(), "[@s/q p]")
	if strings.Contains(fmt.Sprint(archive.Texts()), "PRIVATE") {
		t.Errorf("the archive has more than the topology needs: %v", archive.Texts())
	}
	// The description has every hash, that of the archive included.
	if again, problems := rebuild(map[string]string{"stray.js": ""}); string(again.Description) != string(deployed.Description) {
		t.Errorf("got %v\n%s, want\n%s", problems, again.Description, deployed.Description)
	}

	folder := filepath.Dir(original.File)
	outside := filepath.ToSlash(filepath.Join(folder, "unused.js"))
	for _, c := range []struct{ file, old, new, want string }{
		{"a.ts", `"p"`, `"idle"`, `{a.ts 1 15 cannot find the package "idle"; the console has only`},
		{"a.ts", `"p"`, `"` + outside + `"`, `{a.ts 1 15 this imports a file that is not among the topology's own`},
		{"topology.yaml", "a.ts", outside, "not among the topology's own"},
		{"topology.yaml", "ca.pem", filepath.Join(folder, "ca.pem"), "not among the topology's own"},
		{"topology.yaml", "a.ts", "b.ts", "{topology.yaml 3 0 operator \"a\": cannot read the script b.ts"},
		{"topology.yaml", "twice(é)", "twice(é é)", "{topology.yaml 8 37 Expected"},
		{"topology.yaml", "STREAM x", "STREAM x +", "{topology.yaml 9 25 "},
		{"../lib/twice.js", "=>", "=> =>", "{../lib/twice.js 1 29 Unexpected"},
	} {
		_, problems := rebuild(map[string]string{c.file: strings.Replace(archive.Texts()[c.file], c.old, c.new, 1)})
		wantWords(t, problems, c.want)
	}
}

func startDaemon(t *testing.T, name string, inviter *daemon.Daemon, role string) *daemon.Daemon {
	t.Helper()
	c := daemon.Config{Mesh: p2p.Config{Dir: t.TempDir(), Name: name, Listen: "127.0.0.1"}, Runners: runner.Config{Scratch: true, Connectors: node.Connectors()}, Fatal: func(err error) { panic(err) }}
	if inviter != nil {
		c.Mesh.Invite = must(inviter.API.Invite(t.Context(), api.InviteRequest{Role: role, TTL: 3600}))
	}
	n := must(daemon.Start(t.Context(), c))
	t.Cleanup(func() { n.Close() })
	return n
}

func TestWhoMayEditWhat(t *testing.T) {
	const text = `name: copy
operators:
  in: {source: {type: file, path: in.jsonl, follow: true}}
  out: {from: in, sink: {type: file, path: out.jsonl}}
  db: {from: in, sink: {type: sql, url: "sqlite:out.db", table: rows}}
`
	ctx, home := t.Context(), startDaemon(t, "home", nil, "")
	admin, host := startDaemon(t, "admin", home, "admin"), startDaemon(t, "host", home, "host")
	files := map[string]string{"t.yaml": text, "in.jsonl": `{"id":1}` + "\n"}
	awaitListing := func(n *daemon.Daemon) {
		t.Helper()
		if err := n.Control.Until(ctx, control.Poll, func() (bool, error) {
			status, _ := n.API.Status(ctx, "copy")
			if status.State == api.Failed {
				return false, errors.New(status.Reason)
			}
			return status.State == api.Running && n.Control.Peers().Find(home.Mesh.Self().Id).GetAlive(), nil
		}); err != nil {
			t.Fatal(err)
		}
	}

	top := load(t, "t.yaml", files)
	must(home.API.Deploy(ctx, must(bundle.Build(top))))
	awaitListing(admin)
	_, err := admin.API.Sources(ctx, "copy")
	wantWords(t, err, "copy cannot be edited: its text was not stored")

	must(home.API.Deploy(ctx, must(bundle.WithSources(must(topology.Load(top.File, node.Connectors()))))))
	_, err = host.API.Sources(ctx, "copy")
	wantWords(t, err, "only an admin")
	wantWords(t, must(admin.API.CheckDraft(ctx, api.Draft{Main: "t.yaml", Files: files})).Problems, "named copy already")

	// The daemon with the files does not rely on the sender's own check.
	revision := must(admin.API.Sources(ctx, "copy")).Revision
	for _, change := range [][2]string{
		{"in.jsonl", "secret.jsonl"}, {"out: {from: in,", "out: {place: {allow: [home]}, from: in,"}, {"out.jsonl", "out.jsonl, append: true"},
		{"rows", "users"}, {"rows", "rows, upsert: [id]"},
	} {
		draft := api.Draft{Topology: "copy", Revision: revision, Files: map[string]string{"t.yaml": strings.Replace(text, change[0], change[1], 1)}}
		wantWords(t, edit.RedeployFrom(admin.API.Editor, ctx, home.Mesh.Self().Id, draft), "only home may decide")
	}
	wantWords(t, edit.RedeployFrom(admin.API.Editor, ctx, home.Mesh.Self().Id, api.Draft{Files: files}), "no topology is named")

	draft := api.Draft{Topology: "copy", Revision: revision, Files: map[string]string{"t.yaml": "name: other" + text[10:]}}
	wantWords(t, must(admin.API.DeployDraft(ctx, draft)).Problems, "keeps its topology's name")
	draft.Files["t.yaml"] = text + "  pass: {query: \"SELECT '${stage}' AS stage FROM in\"}\nvars: {stage: staging, unused: hunter2} # edited\n"
	draft.Set = map[string]string{"stage": "production"}
	if v := must(admin.API.DeployDraft(ctx, draft)); len(v.Problems) > 0 || v.Home != "home" || v.Folder != filepath.Dir(top.File) {
		t.Errorf("got %+v", v)
	}
	wantWords(t, must(home.API.Sources(ctx, "copy")).Files, `{stage: "production", unused: "***"} # edited`)
	_, err = admin.API.DeployDraft(ctx, draft)
	wantWords(t, err, "since this edit began")
}

func TestAnEditFromAnotherMachineKeepsToTheSharedFolder(t *testing.T) {
	const text = "name: t\noperators:\n  in: {source: {type: file, path: in.jsonl, follow: true}}\n"
	n, ctx := startDaemon(t, "home", nil, ""), api.WithCaller(t.Context(), api.Caller{Elsewhere: true})
	top := load(t, "t.yaml", map[string]string{"t.yaml": text, "in.jsonl": "", "private.jsonl": ""})
	must(n.API.Deploy(t.Context(), must(bundle.WithSources(top))))
	reading := func(path string) api.Draft {
		more := text + "  more: {source: {type: file, path: '" + path + "'}}\n"
		return api.Draft{Topology: "t", Revision: top.Sources, Files: map[string]string{"t.yaml": more}, Uploads: map[string][]byte{"new.jsonl": []byte("{}\n")}}
	}
	wantWords(t, must(n.API.CheckDraft(ctx, reading(filepath.Join(filepath.Dir(top.File), "private.jsonl")))).Problems, "t.yaml 4 0 operator \"more\"")
	wantWords(t, must(n.API.CheckDraft(ctx, reading("private.jsonl"))).Problems, "which home does not have")
	wantWords(t, must(n.API.DeployDraft(ctx, reading("new.jsonl"))).Folder, n.API.Shared[0])
	must(os.Stat(filepath.Join(n.API.Shared[0], "new.jsonl")))
}

func TestOfTwoEditsThatAreCheckedTogetherTheSecondIsRefused(t *testing.T) {
	ctx, n := t.Context(), startDaemon(t, "home", nil, "")
	draft := api.Draft{Main: "t.yaml"}
	for _, round := range []string{"new", "update", "start over", "removed"} {
		if round == "removed" {
			must(n.API.Remove(ctx, "t", api.Removal{Now: true, Force: true}))
		}
		prepare := func(who string) edit.Prepared {
			draft.Files = map[string]string{"t.yaml": "operators: {in: {source: {type: file, path: in.jsonl, follow: true}}} # " + round + who}
			draft.Fresh = round == "start over"
			return must(edit.Prepare(n.API.Editor, ctx, draft, false))
		}
		first, second := prepare(", first"), prepare(", second")
		if err := edit.DeployPrepared(n.API.Editor, ctx, first); err != nil {
			t.Fatalf("%s: %v", round, err)
		}
		wantWords(t, edit.DeployPrepared(n.API.Editor, ctx, second), "since this edit began")
		text := must(n.API.Sources(ctx, "t"))
		wantWords(t, text.Files, round+", first")
		draft.Topology, draft.Revision = "t", text.Revision
	}
}

// A daemon may use any file for a topology that it has signed, so it must not
// sign paths that another admin has chosen.
func TestAnEditDoesNotAdoptAnotherAdminsPaths(t *testing.T) {
	ctx, home := t.Context(), startDaemon(t, "home", nil, "")
	admin := startDaemon(t, "admin", home, "admin")
	top := load(t, "t.yaml", map[string]string{"in.jsonl": "{}\n", "t.yaml": `name: placed
operators:
  in: {source: {type: file, path: in.jsonl}, place: {allow: [admin]}}
  out: {from: in, sink: {type: file, path: /dev/null}}
`})
	must(home.API.Deploy(ctx, must(bundle.WithSources(top))))
	var text api.Sources
	if err := admin.Control.Until(ctx, control.Poll, func() (done bool, err error) {
		text, err = admin.API.Sources(ctx, "placed")
		return err == nil, nil
	}); err != nil {
		t.Fatal(err)
	}
	if v := must(admin.API.CheckDraft(ctx, api.Draft{Topology: "placed", Revision: text.Revision})); v.Home != "home" {
		t.Errorf("got %+v, want home to sign the edit", v)
	}
}
