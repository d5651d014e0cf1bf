package influx

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// points writes records in the line protocol: measurement,tag=value field=value time.
type points struct {
	measurement template.Template
	tags        []template.Field // sorted, which spares the server that work
	fields      []template.Field // empty for all that are no tags
	tagged      map[string]bool
	eventTime   bool
}

func newPoints(env connector.Env) points {
	p := points{
		measurement: env.Spec.Template(env.Option("measurement")), tags: env.Spec.Fields("tags"), fields: env.Spec.Fields("fields"),
		tagged: map[string]bool{}, eventTime: env.EventTime,
	}
	slices.SortFunc(p.tags, func(a, b template.Field) int { return cmp.Compare(a.Name(), b.Name()) })
	for _, tag := range p.tags {
		p.tagged[tag.String()] = true
	}
	return p
}

// append appends a record's line.
func (p points) append(line []byte, item connector.Item) (_ []byte, err error) {
	if line, err = p.appendSeries(line, item.Record); err != nil {
		return nil, err
	}
	start := len(line)
	if line, err = p.appendFields(line, item.Record); err != nil {
		return nil, err
	} else if len(line) == start {
		return nil, errors.New("a point needs a value beside its tags, and the record has none")
	}
	line[start] = ' '

	const nanoseconds = int64(time.Millisecond)
	if item.Time <= math.MinInt64/nanoseconds || item.Time >= math.MaxInt64/nanoseconds {
		return nil, errors.New("its time is outside the years that InfluxDB has, from 1678 to 2262")
	}
	at := item.Time * nanoseconds
	if !p.eventTime { // or records that arrive within a millisecond would replace each other
		at += int64(item.Serial() % uint64(nanoseconds))
	}
	return append(strconv.AppendInt(append(line, ' '), at, 10), '\n'), nil
}

func (p points) appendSeries(line []byte, r record.Record) ([]byte, error) {
	measurement, err := p.measurement.Fill(r, func(_ string, value template.Value) (string, error) { return value.Scalar() })
	if err != nil {
		return nil, fmt.Errorf("the measurement cannot be made: %w", err)
	} else if strings.HasPrefix(measurement, "#") {
		return nil, errors.New("the measurement starts with #, which would make a comment of the point")
	}
	if line, err = appendName(line, measurement, ", "); err != nil {
		return nil, fmt.Errorf("the measurement %w", err)
	}
	for _, tag := range p.tags {
		value, err := tag.Value(r)
		if err != nil || string(value) == "null" || string(value) == `""` { // InfluxDB has no empty tags
			continue
		}
		text, err := value.Scalar()
		if err == nil {
			line, err = appendName(append(line, ','), tag.Name(), ",= ")
		}
		if err == nil {
			line, err = appendName(append(line, '='), text, ",= ")
		}
		if err != nil {
			return nil, fmt.Errorf("the tag %s %w", tag, err)
		}
	}
	return line, nil
}

// appendFields puts a comma before each.
func (p points) appendFields(line []byte, r record.Record) (_ []byte, err error) {
	switch {
	case len(p.fields) == 0 && r.Data[0] == '{':
		return p.appendMembers(line, "", r.Data)
	case len(p.fields) == 0:
		return p.appendField(line, "value", r.Data)
	}
	for _, field := range p.fields {
		if value, missing := field.Value(r); missing == nil && err == nil {
			line, err = p.appendField(line, field.Name(), value)
		}
	}
	return line, err
}

// maxLine bounds a line, which the names of nested fields can make much longer than its record.
const maxLine = 2 * record.MaxSize

func (p points) appendMembers(line []byte, prefix string, object []byte) (_ []byte, err error) {
	for quoted, value := range record.Members(object) {
		name := prefix + template.Value(quoted).Text()
		if p.tagged[name] || name == "time" { // which InfluxDB keeps for the point's own
			continue
		}
		if line, err = p.appendField(line, name, value); err != nil {
			return nil, err
		} else if len(line) > maxLine {
			return nil, fmt.Errorf("as a point it exceeds the limit of %d MB", maxLine>>20)
		}
	}
	return line, nil
}

func (p points) appendField(line []byte, name string, value template.Value) (_ []byte, err error) {
	switch value[0] {
	case 'n':
		return line, nil
	case '{':
		return p.appendMembers(line, name+".", value)
	}
	if line, err = appendName(append(line, ','), name, `,= "`); err != nil {
		return nil, fmt.Errorf("the name of the field %s %w", connector.Quote(name), err)
	}
	line = append(line, '=')
	if value[0] == '"' || value[0] == '[' {
		return append(append(append(line, '"'), inString.Replace(value.Text())...), '"'), nil
	}
	// A field keeps its first type, so 20 must be a float as 20.5 is. Only an integer that a float would round is not.
	if n, err := strconv.ParseInt(string(value), 10, 64); err == nil && (n > 1<<53 || n < -1<<53) {
		return append(append(line, value...), 'i'), nil
	}
	return append(line, value...), nil
}

var (
	inString = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

	// The protocol has no way to write these in a name.
	unwritable = regexp.MustCompile(`^$|\\([,= "\\]|$)`)
)

func appendName(line []byte, name, special string) ([]byte, error) {
	if connector.HasControl(name) || (name == "" || strings.Contains(name, `\`)) && unwritable.MatchString(name) {
		return nil, errors.New("is empty, or has a control character or a backslash that the line protocol cannot write")
	}
	for _, b := range []byte(name) {
		if strings.IndexByte(special, b) >= 0 {
			line = append(line, '\\')
		}
		line = append(line, b)
	}
	return line, nil
}
