package opcua

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// The parts of a status code.
const (
	badBit      = 0x8000_0000
	codeBits    = 0xFFFF_0000
	overflowed  = 0x0480 // the server's queue was full, and it has dropped the changes before this one
	noticeEvery = time.Minute
)

func isBad(status ua.StatusCode) bool { return status&badBit != 0 }

// A row is the latest value of each node.
type row struct {
	nodes  []node
	health *connector.Health
	values [][]byte     // by node; nil until the first
	fresh  map[int]bool // the nodes that have changed since the last record
	latest time.Time    // of those changes

	told map[string]time.Time // by notice
}

func newRow(nodes []node, health *connector.Health) *row {
	return &row{nodes: nodes, health: health, values: make([][]byte, len(nodes)), fresh: map[int]bool{}, told: map[string]time.Time{}}
}

// apply yields a record of all the nodes after a notification's changes, and before each that would hide another.
// The first waits until every node has a value, or the server has nothing more to say.
func (r *row) apply(changes []*ua.MonitoredItemNotification) iter.Seq[record.Record] {
	return func(yield func(record.Record) bool) {
		for _, c := range inOrder(changes, len(r.nodes)) {
			if r.fresh[c.node] && !yield(r.record()) {
				return
			}
			if r.values[c.node], r.fresh[c.node] = r.valueOf(c), true; c.at.After(r.latest) {
				r.latest = c.at
			}
		}
		if len(r.fresh) > 0 && (len(changes) == 0 || !slices.ContainsFunc(r.values, func(v []byte) bool { return v == nil })) {
			yield(r.record())
		}
	}
}

type change struct {
	*ua.DataValue
	node int
	at   time.Time
}

// inOrder sorts changes by time, since a server lists them node by node. Those of one node keep their order even if its clock goes back.
func inOrder(notified []*ua.MonitoredItemNotification, nodes int) (changes []change) {
	last := map[uint32]time.Time{}
	for _, n := range notified {
		if n.Value == nil || n.ClientHandle >= uint32(nodes) {
			continue
		}
		at := n.Value.SourceTimestamp
		if at.IsZero() {
			at = n.Value.ServerTimestamp
		}
		if at.After(last[n.ClientHandle]) {
			last[n.ClientHandle] = at
		}
		changes = append(changes, change{n.Value, int(n.ClientHandle), last[n.ClientHandle]})
	}
	slices.SortStableFunc(changes, func(a, b change) int { return a.at.Compare(b.at) })
	return changes
}

func (r *row) record() record.Record {
	var data []byte
	for i, n := range r.nodes {
		if data = append(record.AppendQuoted(append(data, ','), []byte(n.Name)), ':'); r.values[i] == nil {
			r.values[i] = []byte("null")
		}
		data = append(data, r.values[i]...)
	}
	data[0] = '{'
	made := record.Record{Data: append(data, '}'), Time: time.Now().UnixMilli()}
	if !r.latest.IsZero() {
		made.Meta = fmt.Sprintf(`{"timestamp":%d}`, r.latest.UnixMilli())
	}
	clear(r.fresh)
	r.latest = time.Time{}
	return made
}

func (r *row) valueOf(c change) []byte {
	name := r.nodes[c.node].Name
	if c.Status&overflowed == overflowed {
		r.notice("the server has dropped changes that the source was too slow for")
	}
	if isBad(c.Status) {
		r.notice(fmt.Sprintf("%s is null, since the server says: %v", name, c.Status&codeBits))
		return []byte("null")
	}
	value, ok := appendValue(nil, c.Value)
	if !ok {
		r.notice(name + " is null, since it is a structure of the server's own; subscribe to its members")
		return []byte("null")
	}
	return value
}

func (r *row) notice(text string) {
	if time.Since(r.told[text]) >= noticeEvery {
		if len(r.told) > maxNodes {
			clear(r.told)
		}
		r.told[text] = time.Now()
		r.health.Notice("%s", text)
	}
}

// appendValue appends JSON, and reports whether the value has any.
func appendValue(dst []byte, value any) (_ []byte, ok bool) {
	list := reflect.ValueOf(value)
	if list.Kind() == reflect.Pointer && list.IsNil() {
		return append(dst, "null"...), true
	}
	switch v := value.(type) {
	case *ua.Variant:
		return appendValue(dst, v.Value())
	case *ua.ExtensionObject:
		dst, ok = appendValue(dst, v.Value)
		return dst, ok && v.Value != nil
	case float32:
		return connector.AppendFloat(dst, float64(v), 32), true
	case float64:
		return connector.AppendFloat(dst, v, 64), true
	case string:
		return record.AppendQuoted(dst, []byte(v)), true
	case []byte:
		return appendValue(dst, base64.StdEncoding.EncodeToString(v))
	case time.Time:
		return appendValue(dst, v.UTC().Format(time.RFC3339Nano))
	case *ua.LocalizedText:
		return appendValue(dst, v.Text)
	case *ua.QualifiedName:
		return appendValue(dst, v.Name)
	case *ua.GUID, *ua.NodeID, *ua.ExpandedNodeID:
		return appendValue(dst, fmt.Sprint(v))
	}
	if list.Kind() != reflect.Slice { // an integer, a boolean, or a structure of the standard's
		text, err := json.Marshal(value)
		return append(dst, text...), err == nil
	}
	dst = append(dst, '[')
	for i := range list.Len() {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, ok = appendValue(dst, list.Index(i).Interface()); !ok {
			return nil, false
		}
	}
	return append(dst, ']'), true
}
