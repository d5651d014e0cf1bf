package topology

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// NewestFormat is the format that Encode writes. It is raised whenever the encoding gains
// something that an earlier release must not ignore. Format 2 has controllers, sensors and views;
// 3 has queries, event time and channels; 4 has priority, utility and reconfigure;
// 5 has network connectors, lookups, buffers, followed files and `place.each`;
// 6 has `on_error: keep`, `tz`, lateness that follows the records, and each connector's abilities and options.
const NewestFormat = 6

// StoredIn returns the format that t was decoded from, or the newest if it was not.
func (t *Topology) StoredIn() int { return cmp.Or(t.format, NewestFormat) }

type envelope struct {
	Version int `json:"version"`
	*Topology
}

// Encode returns the form in which t is deployed and stored. Equal topologies
// give equal bytes.
func (t *Topology) Encode() ([]byte, error) {
	if slices.ContainsFunc(t.Operators, (*Operator).uncompiled) {
		return nil, fmt.Errorf("encoding topology %q: its queries are not expanded", t.Name)
	}
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false) // so that Params keep their bytes
	if err := encoder.Encode(envelope{NewestFormat, t}); err != nil {
		return nil, fmt.Errorf("encoding topology %q: %w", t.Name, err)
	}
	return buf.Bytes(), nil
}

// Decode reverses Encode. The data may come from another peer, so it is checked
// as a topology file is, except that no file is looked at, and that a connector's own
// checks are left to Form.Verify.
func Decode(data []byte) (*Topology, error) {
	var head struct{ Version int }
	if json.Unmarshal(data, &head) == nil && head.Version > NewestFormat {
		return nil, &Error{Message: fmt.Sprintf("the topology is in format %d, and this wlsp2p reads up to format %d; upgrade wlsp2p on this peer", head.Version, NewestFormat)}
	}
	t := &Topology{expanded: true, format: head.Version}
	err := json.Unmarshal(data, &envelope{Topology: t})
	switch {
	case err != nil:
	case head.Version < 1:
		err = errors.New("it has no format version")
	case !t.inRange():
		err = errors.New("a setting is missing or out of range")
	}
	if err != nil {
		return nil, &Error{Message: fmt.Sprintf("the encoded topology is damaged: %v; deploy it again", err)}
	}
	t.migrate()
	if err := t.recheck(); err != nil {
		return nil, err
	}
	return t, nil
}

// inRange covers what check does not, because parsing a file ensures it.
func (t *Topology) inRange() bool {
	return (t.Guarantee == ExactlyOnce || t.Guarantee == AtLeastOnce) &&
		slices.Contains([]Controller{Ranking, Manual, Random, Reverse}, t.Controller) &&
		min(t.Weights.Energy, t.Weights.CPU, t.Weights.Cost) >= 0 && t.Priority.inRange() && t.Reconfigure.inRange() && isFormula(t.Utility) &&
		!slices.ContainsFunc(t.Operators, func(op *Operator) bool { return op == nil || !op.inRange() })
}

func (op *Operator) inRange() bool {
	switch {
	case op.uncompiled(), op.Time != nil && min(op.Time.Lateness, op.Time.Idle) < 0:
		return false
	case op.divisible():
		return op.Key == "" && 0 <= op.Partitions && op.Partitions <= maxPartitions && op.Browser == BrowserNever
	case op.Script == nil && op.Step == nil:
		return op.Key == "" && op.Partitions == 0 && (op.Browser == BrowserNever || op.Sensor())
	case op.Step != nil && (op.Browser != BrowserNever || len(op.From) == 0), op.Script != nil && op.Timeout <= 0:
		return false
	}
	return slices.Contains([]Browser{BrowserNever, BrowserAllow, BrowserOnly}, op.Browser) &&
		0 <= op.Workers && op.Workers <= maxWorkers &&
		0 <= op.Partitions && op.Partitions <= maxPartitions &&
		(op.Key == "") == (op.Partitions == 0) &&
		(op.Key == "" || len(op.From) > 0)
}
