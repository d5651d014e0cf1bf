package topology

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	defaultPartitions = 8
	defaultTimeout    = 10 * time.Second
)

// Load reads a topology from a file of JSON, if its name ends in .json, or else
// of YAML. Every error is an *Error, or several of them joined.
func Load(path string, connectors Registry) (*Topology, error) {
	return LoadWith(path, connectors, nil)
}

// LoadWith is Load with the values of `--set`, which go before the file's own `vars:`.
func LoadWith(path string, connectors Registry, set map[string]string) (*Topology, error) {
	data, err := readStart(path, maxFileSize+1)
	if err != nil {
		return nil, &Error{File: path, Message: cause(err).Error() + "; name a topology's YAML or JSON file"}
	}
	t, err := parse(path, data, connectors, set)
	if err != nil {
		return nil, err
	}
	if err := t.checkFiles(); err != nil {
		return nil, err
	}
	return t, nil
}

func readStart(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit))
}

// cause strips the system call and the path, for a message that has its own.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// parse is all of Load that touches no file but those of certificates.
func parse(path string, data []byte, connectors Registry, set map[string]string) (*Topology, error) {
	r := &report{file: path, forms: connectors.Forms()}
	if len(data) > maxFileSize {
		r.add(1, "the file is larger than the limit of %d MiB; move code and data into script files", maxFileSize>>20)
		return nil, r.err()
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, &Error{File: path, Message: err.Error()}
	}
	root := readTree(r, data, strings.EqualFold(filepath.Ext(path), ".json"))
	if !r.failed() {
		fillVars(r, root, set)
	}
	if r.failed() {
		return nil, r.err()
	}

	t := New(defaultName(abs))
	t.File, t.Connectors, t.set, t.Certificates = path, connectors, set, map[string]string{}
	r.certificates = t.Certificates
	top := value{Node: root, report: r, key: "the topology", lines: map[string]int{}}
	top.mapping(topologyKeys(t, abs))
	if !r.failed() {
		t.check(r, func(key string) int { return max(top.lines[key], 1) })
	}
	if r.failed() {
		return nil, r.err()
	}
	return t, nil
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// defaultName is the file's name, or its folder's if the file's says nothing.
func defaultName(file string) string {
	name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	if strings.EqualFold(name, "topology") {
		name = filepath.Base(filepath.Dir(file))
	}
	name = strings.Trim(notInName.ReplaceAllString(name, "-"), "-")
	if name == "" {
		return "topology"
	}
	return name[:min(len(name), maxName)]
}

func topologyKeys(t *Topology, file string) setters {
	return setters{
		"$schema":   func(v value) { v.text() }, // for editors
		"vars":      func(value) {},             // fillVars has read them
		"name":      func(v value) { t.Name = v.text() },
		"guarantee": func(v value) { t.Guarantee = Guarantee(v.oneOf(string(ExactlyOnce), string(AtLeastOnce))) },
		"tz":        func(v value) { t.TZ = v.zone() },
		"weights":   func(v value) { v.mapping(weightKeys(&t.Weights)) },

		"priority":    func(v value) { t.Priority = parsePriority(v) },
		"utility":     func(v value) { t.Utility = parseUtility(v) },
		"reconfigure": func(v value) { t.Reconfigure = parseReconfigure(v) },

		"controller": func(v value) {
			if name := v.oneOf("ranking", string(Manual), string(Random), string(Reverse)); name != "ranking" {
				t.Controller = Controller(name)
			}
		},
		"operators": func(v value) {
			for name, body := range v.entries() {
				t.Operators = append(t.Operators, parseOperator(name, body, file))
			}
		},
	}
}

func weightKeys(w *Weights) setters {
	weight := func(to *float64) func(value) {
		return func(v value) { *to = v.number("a number, 0 or more", func(n float64) bool { return n >= 0 }) }
	}
	return setters{"energy": weight(&w.Energy), "cpu": weight(&w.CPU), "cost": weight(&w.Cost)}
}

func parseOperator(name *yaml.Node, v value, file string) *Operator {
	op := &Operator{Name: name.Value, Line: name.Line, Browser: BrowserNever, lines: map[string]int{}}
	v.key, v.path, v.lines = "operator "+v.key, "", op.lines
	v.mapping(operatorKeys(op, file))
	if op.has("script") && op.has("code") {
		v.report.at(op, "code", "it has both `script:` and `code:`; keep one")
	}
	if op.Script != nil && op.Query != "" {
		v.report.at(op, "query", "it has both a query and a script; make each an operator")
	}
	if op.Script != nil && op.Timeout == 0 {
		op.Timeout = defaultTimeout
	}
	if op.Sensor() && (!op.has("browser") || op.Browser == BrowserAllow) {
		op.Browser = BrowserOnly
	}
	if op.Key != "" && op.Partitions == 0 {
		op.Partitions = defaultPartitions
	}
	op.divide(v.report)
	return op
}

// has reports whether the topology file gives op the setting at path.
func (op *Operator) has(path string) bool { return op.lines[path] != 0 }

func operatorKeys(op *Operator, file string) setters {
	keys := setters{
		"from": func(v value) {
			for _, text := range v.texts() {
				op.From = append(op.From, parseInput(text))
				if strings.HasSuffix(text, ".") {
					v.report.add(v.Line, "%s ends in a dot; write `operator` or `operator.port`", quote(text))
				}
			}
		},
		"source": func(v value) { op.Source = parseEnd(v, op, RoleSource, file) },
		"sink":   func(v value) { op.Sink = parseEnd(v, op, RoleSink, file) },
		"lookup": func(v value) { op.Lookup = parseLookup(v, op, file) },
		"retry":  op.parseRetry,
		"buffer": op.parseBuffer,
		"query": func(v value) {
			op.Query, op.passage = v.text(), &passage{v.Node, v.report.lines, v.report.fillings[v.Node]}
		},
		"functions": func(v value) { op.Functions = resolve(v, file) },
		"script":    func(v value) { op.Script = &Script{Path: resolve(v, file)} },
		"code": func(v value) {
			op.Script = &Script{Path: file, Code: v.text(), Line: v.Line}
			if v.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
				op.Script.Line++ // a block starts below its `|`
			}
		},
		"params": func(v value) {
			if v.Kind != yaml.MappingNode {
				v.mismatch("a mapping, such as {minutes: 15}")
			}
			op.Params = v.appendJSON(nil)
		},
		"browser": func(v value) {
			op.Browser = Browser(v.oneOf(string(BrowserNever), string(BrowserAllow), string(BrowserOnly)))
		},
		"on_error":      func(v value) { op.OnError = OnError(v.oneOf(string(Fail), string(Skip), string(Keep))) },
		"place":         func(v value) { v.mapping(placeKeys(&op.Place)) },
		"view":          func(v value) { op.View = parseView(v) },
		"key":           func(v value) { op.Key = v.text() },
		"partitions":    func(v value) { op.Partitions = v.count(maxPartitions) },
		"workers":       func(v value) { op.Workers = v.count(maxWorkers) },
		"timeout":       func(v value) { op.Timeout = v.duration() },
		"deterministic": func(v value) { op.Deterministic = new(v.boolean()) },
	}
	maps.Copy(keys, streamKeys(op))
	return keys
}

func placeKeys(p *Place) setters {
	return setters{
		"requires": func(v value) { p.Requires = v.texts() },
		"allow":    func(v value) { p.Allow = v.texts() },
		"deny":     func(v value) { p.Deny = v.texts() },
		"each":     func(v value) { p.Each = v.texts() },
	}
}

// resolve returns the absolute form of a path that is written in file.
func resolve(v value, file string) string {
	path := filepath.FromSlash(v.text())
	if strings.HasPrefix(filepath.ToSlash(path), "~/") {
		v.report.add(v.Line, "only a shell expands the ~ in %s; write the path in full, or relative to this file", quote(v.Value))
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(file), path)
}
