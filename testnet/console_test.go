package testnet_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const markup = `<img src=x onerror=alert(1)><u>x</u>`

// project is what another admin has deployed from the command line: it has
// comments, a file of that admin's, an npm package, and markup in all that it says.
var project = map[string]string{
	"topology.yaml": `# Counts, and shouts.
name: work
operators:
  numbers: {script: numbers.js}   # for ever

  shout:
    from: numbers
    script: shout.js
  out:
    from: shout   # all of it
    sink: {type: file, path: out.jsonl}
  hook:
    from: shout.hook
    sink: {type: http, url: "http://127.0.0.1:1/"}
    buffer: {max: 1MB}
# The end.
`,
	"numbers.js": `export function start(ctx) {
  ctx.state ??= { n: 0 };
  setInterval(() => {
    for (let i = 0; i < 100; i++) ctx.emit({ n: ctx.state.n++ });
    for (let i = 0; i < 10; i++) console.log("` + markup + `");
  }, 100);
}`,
	"shout.js": `import loud from "loud";
export default (r, ctx) => {
  if (r.n === 0) ctx.emitTo("hook", r);
  return { n: r.n, word: loud("old"), html: "` + markup + `" };
};`,
	"node_modules/loud/package.json": `{"exports": "./lib/loud.js"}`,
	"node_modules/loud/lib/loud.js":  `export default (text) => text.toUpperCase();`,
}

// A console is a tab that shows one. Its methods end the test if they fail.
type console struct {
	*scene
	tab *mesh.Tab
}

func (s *scene) openConsole(b *mesh.Browser, name string, flags ...string) *mesh.Tab {
	s.Helper()
	link := s.run(s.home, append([]string{"console", "--remote"}, flags...)...)
	tab, err := b.Open(s.ctx, strings.TrimSpace(link), mesh.TabOptions{Name: name, Width: 1200, Height: 800})
	s.must(err)
	return tab
}

func (c console) click(selector string)       { c.Helper(); c.must(c.tab.Click(c.ctx, selector)) }
func (c console) enter(selector string)       { c.Helper(); c.must(c.tab.Press(c.ctx, selector, "Enter")) }
func (c console) fill(selector, text string)  { c.Helper(); c.must(c.tab.Fill(c.ctx, selector, text)) }
func (c console) says(selector, words string) { c.Helper(); c.shows(c.tab, selector, words) }

func (c console) choose(name, value string) {
	c.Helper()
	c.must(c.tab.Select(c.ctx, "dialog [name="+name+"]", value))
}

// holds waits until a JavaScript expression is true, in which $ finds one element and $$ all.
func (c console) holds(format string, args ...any) {
	c.Helper()
	expression := fmt.Sprintf(format, args...)
	c.await(func() error {
		var holds bool
		err := c.tab.Evaluate(c.ctx, "(($, $$) => Boolean("+expression+"))((s) => document.querySelector(s), (s) => document.querySelectorAll(s))", &holds)
		if err == nil && !holds {
			page, _ := c.tab.Text(c.ctx, "body")
			return fmt.Errorf("%s does not hold, on this page:\n%s", expression, page)
		}
		return err
	})
}

// confirm submits a dialog, and waits until it has closed.
func (c console) confirm() {
	c.Helper()
	c.enter("dialog [type=submit]")
	c.holds(`!$("dialog")`)
}

// visit follows links, by keyboard, from the mesh to a topology's page.
func (c console) visit(name string) {
	c.Helper()
	c.enter(".brand")
	c.enter(`#topologies [href="#/topology/` + name + `"]`)
	c.says("h1", name)
}

// write replaces the text of one of the editor's files.
func (c console) write(file, text string) {
	c.Helper()
	c.click(`.switch [value="` + file + `"]`)
	c.fill(`.cm-content[aria-label="`+file+`"]`, text)
}

// request calls the API from the tab, since the daemon is in a network of its own.
func (c console) request(method, path string, body, result any) {
	c.Helper()
	data, err := json.Marshal(body)
	c.must(err)
	c.must(c.tab.Evaluate(c.ctx, fmt.Sprintf(`fetch("/api/v1%s", {
		method: %q, body: JSON.stringify(%s ?? undefined), headers: {Authorization: "Bearer " + sessionStorage["wlsp2p-token"]},
	}).then(async (r) => (r.ok ? r.json() : Promise.reject(await r.text())))`, path, method, data), result))
}

// open hands a file to a button that asks for some.
func (c console) open(selector, name, text string) {
	c.Helper()
	c.holds(`$(%q)`, selector)
	c.must(c.tab.Evaluate(c.ctx, fmt.Sprintf(`((input, files) => {
		files.items.add(new File([%q], %q));
		input.files = files.files;
		return input.dispatchEvent(new Event("change"));
	})(document.querySelector(%q), new DataTransfer())`, text, name, selector), new(bool)))
}

const editor = `$("#code").shadowRoot`

func TestTheConsole(t *testing.T) {
	s, browser := newTabScene(t, 2)
	other, home := s.mesh.Daemons[0], s.home
	for name, text := range project {
		path := filepath.Join(s.topology.Dir, name)
		s.must(os.MkdirAll(filepath.Dir(path), 0o700))
		s.must(os.WriteFile(path, []byte(text), 0o600))
	}
	tab := s.openConsole(browser, "console")
	step := func(name string, f func(c console)) { s.step(name, func(s *scene) { f(console{s, tab}) }) }
	runsOn := func(c console, want ...string) {
		c.Helper()
		status, err := home.Status(c.ctx, "readings")
		if c.must(err); !slices.Equal(hosts(status, "tally"), want) {
			c.Fatalf("tally runs on %v, and not on %v", hosts(status, "tally"), want)
		}
	}

	step("deploy", func(c console) {
		c.holds(`$$(".peer").length === 2 && !location.href.includes("token")`)
		c.enter("#new")
		c.says("#verdict", "No problems")
		c.says("#outputs", `{"key":"attic","count":2}`)
		c.enter("#deploy")
		c.says("#state", "running")
	})
	step("watch", func(c console) {
		c.holds(`$$("#graph .node").length === 3 && $$("#graph .flow").length === 2`)
		c.holds(`/in [1-9]/.test($("#throughput").innerText) && /\d m?s/.test($("#latency").innerText) && /now \d/.test($("#utility").innerText)`)
		c.enter(`[data-operator=tally]`)
		c.says("#sample", `"count":`)
		c.says("#operator .chosen", "runs it")
		c.holds(`$("#operator dd").innerText !== "0"`) // so some state is committed
		c.click(".switch [value=State]")
		c.says("#states", `{"count":`)
	})
	step("scale", func(c console) {
		c.fill("[name=peers]", "2")
		c.enter("[name=peers]")
		c.holds(`$("#operator[aria-busy=false] #auto") && $("[data-operator=tally] .clones")?.innerText === "×2"`)
		runsOn(c, other.Name, home.Name)
		c.enter(".brand")
		c.holds(`$$("[data-chip^='readings/tally@']").length === 2 && $("#board [data-to^='readings/tally@']")`)
	})
	step("migrate", func(c console) {
		c.enter(`[data-chip^='readings/tally@']`)
		for _, d := range []*mesh.Daemon{home, other} {
			c.enter(`#operator [data-peer=` + d.Name + `] button`)
			c.holds(`$("#operator[aria-busy=false]") && $("[data-operator=tally] .where").innerText === "on %s"`, d.Name)
			runsOn(c, d.Name)
			c.holds(`$("#operator").contains(document.activeElement)`) // although its button is gone
		}
		c.must(tab.Reload(c.ctx))
		c.holds(`$("#charts")?.dataset.marks > 0 && $("#charts").dataset.points > 0`)
	})
	step("stop", func(c console) {
		c.enter("#stop")
		c.confirm()
		c.says("#state", "stopped")
		c.holds(`document.activeElement === $("#start")`)
		c.enter("#start")
		c.confirm()
		c.says("#state", "running")
		c.enter("#stop")
		c.confirm()
		c.says("#state", "stopped")
		c.enter("#edit") // its text outlasts it
		c.says("#verdict", "No problems")
	})
	step("a draft outlasts a reload, and another's deploy", func(c console) {
		var before, after api.Sources
		c.request("GET", "/topologies/readings/sources", nil, &before)
		c.write("topology.yaml", strings.Replace(before.Files["topology.yaml"], "key: room", "key: celsius", 1))
		c.says("#verdict", "a deploy would be refused")
		c.must(tab.Reload(c.ctx))
		c.says("#mine ins", "key: celsius")
		theirs := map[string]string{"topology.yaml": "# Theirs.\n" + before.Files["topology.yaml"]}
		c.request("POST", "/drafts/deploy", api.Draft{Topology: "readings", Revision: before.Revision, Files: theirs}, &api.Verdict{})
		c.says("#theirs ins", "# Theirs.")
		c.visit("readings")
		c.enter("#waiting a")
		c.enter("#merge")
		c.click("#reset-tally")
		c.says("#consequences", "loses its state")
		c.enter("#deploy")
		c.holds(`$("#graph") && !$("#waiting")`)
		c.request("GET", "/topologies/readings/sources", nil, &after)
		if after.Files["topology.yaml"] != strings.Replace(theirs["topology.yaml"], "key: room", "key: celsius", 1) {
			c.Errorf("the merge has deployed:\n%s", after.Files["topology.yaml"])
		}
	})
	step("rollback", func(c console) {
		c.await(func() error { // until the new key has state, which is in the way of the old
			if c.run(home, "state", "readings/tally") == "" {
				return errors.New("tally has no state")
			}
			return nil
		})
		c.enter("#history")
		c.says("#version del", "key: room")
		c.enter(`#versions [value="1"]`)
		c.enter("#rollback")
		c.click("#reset-tally")
		c.says("#consequences", "loses its state")
		c.confirm()
		c.click("[data-operator=tally]")
		c.says("#operator", "by room")
		c.enter("#stop")
		c.confirm()
	})
	step("an upload, a connector's form, and a failure", func(c console) {
		c.enter(".brand")
		c.enter("#new")
		c.open("#open", "job.yaml", "operators:\n  rows: {source: {type: file, path: data/rows.csv}}\n  check:\n    from: rows\n"+
			"    code: |\n      export default (r) => {\n        if (r.n === 2) throw new Error('two');\n        return r;\n      };\n")
		c.says("#verdict", "rows reads data/rows.csv, which "+home.Name+" does not have")
		c.open("#open", "rows.csv", "n,text\n1,a\n2,"+strings.Repeat("long ", 100)+"end\n")
		c.says("#uploads", "A deploy uploads it")
		c.enter("#add-operator")
		c.fill("dialog [name=name]", "out")
		c.choose("kind", "file sink")
		c.fill("dialog [name=key-path]", "out.jsonl")
		c.confirm()
		c.says("#verdict", "No problems in 3 operators")
		c.enter("#deploy")
		c.click("#failure .more")
		c.says("#failure .record", `long end"}`)
		c.says("[data-operator=check] .flag", "failed")
		c.enter("#failure a")
		c.says("#verdict", "job.yaml:7:")
		c.enter("#take-refused")
		c.says("#output", "two")
	})
	step("markup stays text, and lists stay short", func(c console) {
		c.run(other, "deploy", filepath.Join(c.topology.Dir, "topology.yaml"))
		c.visit("work")
		c.click("[data-operator=shout]")
		c.says("#sample", markup)
		c.holds(`$("#sampled").dataset.total > 45 && $("#sampled").dataset.skipped > 0 && $$("#sample li").length === 40 && !$("main img, main u")`)
		c.click(".switch [value=Logs]")
		c.says("#logs", markup)
		c.holds(`$("#logged").dataset.total > 250 && $$("#logs li").length === 200 && !$("main img, main u")`)
		c.click("[data-operator=hook]")
		c.says("#health", "retrying")
	})
	step("mistakes are shown in place", func(c console) {
		c.enter("#edit")
		c.says("#home", other.Name+" deploys it")
		c.write("shout.js", "export default (r) => {\n  return r r;\n};")
		c.says("#verdict", "shout.js:2:12")
		c.holds(editor + `.querySelector(".fault")?.textContent === "r" && ` + editor + `.querySelector(".remark").textContent.includes("Expected")`)
		c.write("shout.js", `import "`+markup+`"; export default (r) => r;`)
		c.says("#verdict", markup)
		c.write("shout.js", strings.Replace(project["shout.js"], "old", "new", 1))
		c.write("topology.yaml", strings.Replace(project["topology.yaml"], "out.jsonl", "secret.jsonl", 1))
		c.says("#verdict", "topology.yaml:9 out names a new file")
		c.write("topology.yaml", project["topology.yaml"])
		c.says("#verdict", "No problems")
	})
	step("an edit of another daemon's topology", func(c console) {
		c.enter("#add-operator")
		c.fill("dialog [name=name]", "rare")
		c.choose("from", "numbers")
		c.confirm()
		c.write("rare.js", `import loud from "loud"; export default (r) => (r.n % 100 ? null : { word: loud("rare") });`)
		c.enter("#add-edge")
		c.choose("from", "rare")
		c.choose("to", "out")
		c.confirm()
		c.enter("#deploy")
		c.holds(`$("#graph [data-from=rare][data-to=out]")`)

		var output string
		c.await(func() error {
			text, err := os.ReadFile(filepath.Join(c.topology.Dir, "out.jsonl"))
			if output = string(text); !strings.Contains(output, `"NEW"`) || !strings.Contains(output, `"RARE"`) {
				return fmt.Errorf("the file of %s lacks the edit's records (%w)", other.Name, err)
			}
			return nil
		})
		if !strings.HasPrefix(output, `{"n":0,"word":"OLD"`) || !slices.Equal(hosts(c.status(), "out"), mesh.Names(other)) {
			c.Errorf("the sink has not gone on where it was: it is on %v, and its file begins %.40s", hosts(c.status(), "out"), output)
		}
		want := strings.NewReplacer("from: shout  ", "from: [shout, rare]  ", "# The end", "  rare:\n    from: numbers\n    script: rare.js\n# The end").Replace(project["topology.yaml"])
		c.enter("#edit")
		c.holds(`$("#code") && [...`+editor+`.querySelectorAll(".cm-line")].map((line) => line.textContent).join("\n") === %q`, want)
	})
	step("invite", func(c console) {
		c.enter("#invite")
		c.holds(`$("#qr path") && $("#invitation").value.includes("/#wls1")`)
		c.must(tab.Press(c.ctx, "#invitation", "Escape"))
		c.holds(`!$("dialog") && document.activeElement === $("#invite")`)
	})
	step("the daemon goes away, and comes back", func(c console) {
		c.visit("work")
		c.says("#sample", `"n"`)
		home.Kill()
		c.says("#away", home.Name+" does not answer")
		c.enter("#backup")
		c.says("main .notice.bad", "does not answer")
		var seen string
		c.must(tab.Evaluate(c.ctx, `document.querySelector("#sampled").dataset.total`, &seen))
		c.restart(home)
		c.holds(`$("#away").innerText === "" && !$("main .notice.bad") && $("#sampled")?.dataset.total > %s + 100`, seen)
		c.awaitState(home, api.Running, "")
	})
	s.step("a read-only link", func(s *scene) {
		s.must(tab.Close(s.ctx))
		c := console{s, s.openConsole(browser, "watcher", "--read-only")}
		c.says("#link", "read only")
		c.visit("work")
		c.holds(`$("#operator .chosen") && !$("#edit, #stop, #invite, #operator button")`)
	})
}
