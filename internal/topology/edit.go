package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// ReplaceSource makes the operator op a source that reads file, which is
// relative to the working folder, or standard input if file is "-".
//
// The format follows the file's extension, or else the replaced source, whose
// options are kept if the format is the same. Operators that only fed op are
// dropped, and so are those that only read a side output that it no longer has.
// op may also be another topology's stream that t reads. It is for a topology
// that is not yet expanded. After an error t is as it was.
func (t *Topology) ReplaceSource(op, file string) error {
	old := t.Operator(op)
	switch {
	case old == nil && t.subscribes(parseInput(op)):
		return t.replaceChannel(op, file)
	case old == nil:
		return t.Errorf(nil, "--from: %v", t.unknown(op))
	case old.Sink != nil:
		return t.Errorf(old, "--from: %q is a sink, so nothing would read the file; name the operator that it reads", op)
	}
	source, err := t.replacement(old.Source, file)
	if err != nil {
		return t.Errorf(old, "--from: %v", err)
	}

	edited := *t
	edited.Operators, edited.edited = nil, true
	lost := func(in Input) bool {
		if in.Operator == op {
			return in.Port != "" && in.Port != record.ErrorsPort && (in.Port != record.LatePort || old.Time == nil)
		}
		return t.Operator(in.Operator) != nil && edited.Operator(in.Operator) == nil
	}
	for _, other := range t.Operators {
		kept := *other
		if other == old {
			kept = Operator{Name: op, Source: source, ErrorSettings: ErrorSettings{OnError: old.OnError}, Browser: BrowserNever, View: old.View, Line: old.Line}
			kept.Time, kept.Table, kept.PrimaryKey, kept.TTL = old.Time, t.tables()[op], old.PrimaryKey, old.TTL
		}
		kept.From = slices.DeleteFunc(slices.Clone(kept.From), lost)
		if other == old || len(kept.From) > 0 || !slices.ContainsFunc(other.reads(), lost) {
			edited.Operators = append(edited.Operators, &kept)
		}
	}
	edited.dropUnread(t.read(), op)

	if err := cmp.Or(edited.recheck(), edited.checkFiles()); err != nil {
		return err
	}
	*t = edited
	return nil
}

// Follow has the file that ReplaceSource put in place of op followed.
func (t *Topology) Follow(op string) {
	if source := t.standIns[op]; source != nil {
		source.Follow = source.UsesFiles()
	} else if replaced := t.Operator(op); replaced != nil {
		replaced.Follow()
	}
}

// Follow has op follow its file, if it reads one that is not a table.
func (op *Operator) Follow() {
	if op.Source.UsesFiles() && !op.Table {
		op.Source.Follow = true
	}
}

// dropUnread drops the operators, other than spare, that have lost all their
// readers since an edit, before which some streams were read.
func (t *Topology) dropUnread(before map[Input]bool, spare string) {
	unread := map[string]bool{}
	for in := range before {
		unread[in.Operator] = in.Operator != spare
	}
	for _, op := range slices.Backward(t.Operators) { // so its readers have had their turn
		if !unread[op.Name] {
			for _, in := range op.reads() {
				delete(unread, in.Operator)
			}
		}
	}
	t.Operators = slices.DeleteFunc(t.Operators, func(op *Operator) bool { return unread[op.Name] })
}

// Print adds a sink that writes the output of op, or of "op.port", to standard
// output as JSON lines. For a sink it prints what that reads. It adds nothing
// if such a sink is there already. After an error t is as it was.
func (t *Topology) Print(op string) error {
	from := []Input{parseInput(op)}
	if target := t.Operator(op); target != nil && target.Sink != nil {
		from = slices.Clone(target.From)
	} else if err := t.readable(from[0]); err != nil {
		return t.Errorf(t.Operator(from[0].Operator), "--print: %v", err)
	}
	stdout, err := NewSink(t.Connectors, "-")
	if err != nil {
		return t.Errorf(nil, "--print: %v", err)
	}
	for _, other := range t.Operators {
		if c := other.Sink; c.UsesStream() && c.Format == stdout.Format && slices.Equal(other.From, from) {
			return nil
		}
	}

	base := "print-" + strings.ReplaceAll(op, ".", "-")
	base = base[:min(len(base), maxName-len("-256"))]
	name := base
	for n := 2; t.Operator(name) != nil; n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	sink := &Operator{Name: name, From: from, Sink: stdout, Browser: BrowserNever}
	edited := *t
	edited.Operators = append(slices.Clone(t.Operators), sink)
	if err := edited.recheck(); err != nil {
		return err
	}
	*t = edited
	return nil
}
