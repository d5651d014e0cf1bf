package topology

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Limits on a topology.
const (
	maxOperators  = 256  // as written
	maxCompiled   = 2048 // after Expand
	maxName       = 64
	maxPartitions = 256
	maxWorkers    = 256
)

func isName(name string) bool {
	return name != "" && len(name) <= maxName && !notInName.MatchString(name)
}

// compiledName also matches the names that Expand makes: query:part for a part,
// and source.late or topology.operator.port for what gives that stream.
var compiledName = regexp.MustCompile(`^[\w-]{1,64}([.:][\w-]{1,64}){0,3}$`)

var nameRule = fmt.Sprintf("use 1 to %d of the letters a-z and A-Z, digits, _ and -", maxName)

// check reports what is wrong with t, without looking at any file. If nothing
// is, it leaves each operator after all that it reads. line gives the line of
// a top-level key.
func (t *Topology) check(r *report, line func(key string) int) {
	if !isName(t.Name) {
		r.add(line("name"), "%s cannot name a topology; %s", quote(t.Name), nameRule)
	}
	switch n := len(t.Operators); {
	case n == 0:
		r.add(line("operators"), "the topology has no operators; describe them under `operators:`")
		return
	case n > maxCompiled && t.expanded:
		r.add(line("operators"), "the topology compiles to %d operators, and the limit is %d; split it", n, maxCompiled)
		return
	case n > maxOperators && !t.expanded:
		r.add(line("operators"), "the topology has %d operators, and the limit is %d; split it", n, maxOperators)
		return
	}
	t.settled = false
	var stdin *Operator
	for _, op := range t.Operators {
		if !isName(op.Name) && (!t.expanded || !compiledName.MatchString(op.Name)) {
			r.at(op, "", "this cannot name an operator; %s", nameRule)
		}
		op.check(r)
		if t.Operator(op.Name) != op {
			r.at(op, "", "another operator has the same name; rename one")
		}
		if op.Source.UsesStream() {
			if stdin != nil {
				r.at(op, "source", "%q already reads standard input; keep one source, and let several operators read it", stdin.Name)
			}
			stdin = op
		}
		t.checkInputs(r, op)
	}
	t.checkPriority(r, line("priority"))
	if !r.failed() {
		t.sort(r)
	}
	if !r.failed() && !t.expanded {
		t.placeReplies(r)
		t.settleErrors()
		for _, op := range t.Operators { // again, now that it is known who has errors to read
			t.checkInputs(r, op)
		}
	}
}

// recheck checks a topology that was decoded or edited.
func (t *Topology) recheck() error {
	r := &report{file: t.File}
	if t.Connectors != nil {
		r.forms = t.Connectors.Forms()
	}
	t.check(r, func(string) int { return 0 })
	return r.err()
}

func (op *Operator) check(r *report) {
	switch kinds := count(op.Source != nil, op.Script != nil, op.Step != nil, op.uncompiled(), op.Lookup != nil, op.Sink != nil); {
	case kinds > 1, op.Query != "" && (op.Source != nil || op.Sink != nil):
		r.at(op, "", "it has more than one of `source:`, `script:`, `query:`, `lookup:` and `sink:`; make each an operator, and join them with `from:`")
	case op.Source != nil:
		switch op.Source.Type {
		case TypeSensor:
			op.checkSensor(r)
		case TypeChannel:
			op.checkChannel(r)
		default:
			op.Source.check(r, op, RoleSource)
			op.refuse(r, "a source", slices.DeleteFunc(slices.Clone(scriptKeys), func(key string) bool { return key == "partitions" && op.divisible() })...)
		}
		if len(op.From) > 0 || op.has("from") {
			r.at(op, "from", "a source reads no other operator; remove `from:`")
		}
	case op.Sink != nil:
		op.Sink.check(r, op, RoleSink)
		op.refuse(r, "a sink", append(scriptKeys, "time", "table", "primary_key", "ttl")...)
		if !op.Sink.mayRefuse() {
			op.refuse(r, "a sink", "on_error")
		}
		if len(op.From) == 0 {
			r.at(op, "", "the sink reads nothing; add `from:` with an operator's name")
		}
	case op.Script != nil:
		op.checkScript(r)
	case op.Step != nil:
		op.checkStep(r)
	case op.Lookup != nil:
		op.checkLookup(r)
	case op.uncompiled():
		op.checkQuery(r)
	default:
		r.at(op, "", "it does nothing; give it one of `source:`, `script:`, `code:`, `query:`, `lookup:` and `sink:`")
	}
	if op.Functions != "" && op.Query == "" {
		r.at(op, "functions", "`functions:` is for a query; remove it, or import the file in a script")
	}
	op.checkStream(r)
	op.checkOutages(r)
	if op.View != nil {
		op.View.check(r, op)
	}
	op.checkPeers(r, "place.allow", op.Place.Allow)
	op.checkPeers(r, "place.deny", op.Place.Deny)
}

func count(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

var scriptKeys = []string{"params", "browser", "key", "partitions", "workers", "timeout", "deterministic"}

func (op *Operator) refuse(r *report, kind string, keys ...string) {
	for _, key := range keys {
		if op.has(key) {
			r.at(op, key, "`%s:` means nothing on %s; remove it, or move it to a script that has `from:`", key, kind)
		}
	}
}

func (op *Operator) checkScript(r *report) {
	switch {
	case len(op.From) == 0 && op.has("from"):
		r.at(op, "from", "`from:` is empty; name an operator, or remove it to make the script a source")
	case len(op.From) == 0:
		op.refuse(r, "a script without `from:`, which is a source", "key", "partitions", "workers", "deterministic")
	case op.Key == "" && op.Partitions != 0:
		r.at(op, "partitions", "`partitions:` divides keys, and there is no `key:`; add one, or remove `partitions:`")
	case op.Key != "" && slices.Contains(op.KeyPath(), ""):
		r.at(op, "key", "the key %s has an empty part; write a field's name, or a.b for a nested one", quote(op.Key))
	}
}

// KeyPath returns Key as the path that record.Key takes; nil if there is none.
func (op *Operator) KeyPath() []string {
	if op.Key == "" {
		return nil
	}
	return strings.Split(op.Key, ".")
}

// addressLike matches what was surely meant as an address, not as a name.
var addressLike = regexp.MustCompile(`[/:]|^[0-9]+\.[0-9*][0-9.*x -]*$`)

func (op *Operator) checkPeers(r *report, path string, entries []string) {
	for i, entry := range entries {
		if err := CheckPeer(entry); err != nil {
			r.at(op, fmt.Sprintf("%s.%d", path, i), "%v", err)
		}
	}
}

// CheckPeer says what is wrong with an entry of an allow or deny list, if anything is.
func CheckPeer(entry string) error {
	_, notAddress := netip.ParseAddr(entry)
	_, notRange := netip.ParsePrefix(entry)
	switch key, _, isLabel := strings.Cut(entry, "="); {
	case isLabel && (key == "" || key != strings.TrimSpace(key)):
		return fmt.Errorf("%s is not a label; write it like site=lab", quote(entry))
	case !isLabel && addressLike.MatchString(entry) && notAddress != nil && notRange != nil:
		return fmt.Errorf("%s is not an IP address or range; write it like 10.0.0.7, 10.0.0.0/8 or fd00::/8", quote(entry))
	}
	return nil
}

func parseInput(text string) Input {
	name, port, _ := strings.Cut(text, ".")
	return Input{Operator: name, Port: port}
}

// String returns the input as `from:` spells it.
func (in Input) String() string {
	if in.Port == "" {
		return in.Operator
	}
	return in.Operator + "." + in.Port
}

func (t *Topology) checkInputs(r *report, op *Operator) {
	seen := map[Input]bool{}
	for i, in := range op.From {
		if r.full() {
			return
		}
		at := fmt.Sprintf("from.%d", i)
		if err := t.readable(in); err != nil {
			r.at(op, at, "%v", err)
		} else if seen[in] {
			r.at(op, at, "it reads %q twice; remove one", in)
		}
		seen[in] = true
	}
}

// readable says why there is no such output, if there is none.
func (t *Topology) readable(in Input) error {
	switch from := t.Operator(in.Operator); {
	case from == nil && (in.Port == "" || t.expanded):
		return t.unknown(in.Operator)
	case from == nil:
		return t.reachable(in)
	case from.Sink != nil:
		return fmt.Errorf("%q is a sink, and has no output; read what it reads", from.Name)
	case in.Port == record.ErrorsPort && !from.SkipErrors && (t.settled || t.expanded):
		return fmt.Errorf("%q holds refused records, and %q fails at the first; give it `on_error: keep` or `on_error: skip`", in, from.Name)
	case in.Port == "" || in.Port == record.ErrorsPort, in.Port == record.GonePort && t.expanded && from.Source.IsTable():
		return nil
	case in.Port == record.LatePort && (from.Time != nil || from.Query != "" || from.Step != nil):
		return nil
	case in.Port == record.LatePort && from.Source != nil:
		return fmt.Errorf("no record of %q is late, since its time is its arrival; give it `time:` with a field", from.Name)
	case from.Script == nil:
		return fmt.Errorf("%q has no side output %s, since only scripts have them; read %[1]q, or \"%[1]s.errors\" for the lines that it skips", from.Name, quote(in.Port))
	case !isName(in.Port):
		return errors.New(quote(in.Port) + " cannot name a side output; " + nameRule)
	}
	return nil
}

func (t *Topology) unknown(name string) error {
	var names []string
	for _, op := range t.Operators {
		names = append(names, op.Name)
	}
	return fmt.Errorf("there is no operator %s; %s", quote(name), suggest.Remedy(name, names))
}

// sort puts each operator after its inputs, and otherwise keeps their order.
func (t *Topology) sort(r *report) {
	var sorted, path []*Operator
	var visit func(op *Operator)
	visit = func(op *Operator) {
		if op == nil || r.failed() || slices.Contains(sorted, op) {
			return
		}
		if start := slices.Index(path, op); start >= 0 {
			loop := op.Name
			for _, step := range slices.Backward(path[start:]) {
				loop += " -> " + step.Name
			}
			r.at(op, "from", "records would flow in a cycle, %s; let one of them read something else", loop)
			return
		}
		path = append(path, op)
		for _, in := range op.reads() {
			visit(t.Operator(in.Operator))
		}
		path, sorted = path[:len(path)-1], append(sorted, op)
	}
	for _, op := range t.Operators {
		visit(op)
	}
	if !r.failed() {
		t.Operators = sorted
	}
}
