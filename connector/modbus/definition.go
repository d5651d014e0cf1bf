// Package modbus polls and writes the registers and coils of a device, by Modbus TCP.
package modbus

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const maxPoints = 10_000

// Definitions returns the Modbus source and sink.
func Definitions() []connector.Definition {
	url := topology.KeyURL("`modbus://HOST` or `tcp://HOST`, with a port unless it is 502. `rtuovertcp://` is for a serial converter that passes RTU frames on as they are",
		"modbus", "tcp", "rtuovertcp")
	shared := []connector.Key{{
		Name: "unit", Type: connector.Integer, Max: 255, Default: "1", Doc: "The device's unit id, or slave address",
	}, {
		Name: "order", Choices: orders, Implied: "`ABCD`", Doc: "The [order of bytes](#points) of all the points that state none",
	}, topology.KeyTimeout.Described("How long to wait for each answer")}
	shared[2].Default = "3s"

	return []connector.Definition{{
		Type: "modbus", Doc: "Polls the registers of a Modbus device.",
		Keys: append([]connector.Key{url, pointsKey("read", "The [points](#points) to read, by the names of their fields"), {
			Name: "every", Type: connector.Duration, Default: "1s", Field: func(s *connector.Settings) any { return &s.Every },
			Doc: "The time between polls",
		}}, shared...),
		NewReceiver: NewSource,
	}, {
		Type: "modbus", Doc: "Writes the registers of a Modbus device.",
		Keys:      append([]connector.Key{url, pointsKey("write", "The [points](#points) to write, by the fields that have their values")}, shared...),
		NewSender: NewSink,
	}}
}

// pointsKey stores the points as JSON, with their addresses as they go on the wire.
func pointsKey(name, doc string) connector.Key {
	return connector.Key{
		Name: name, Type: topology.Custom, Required: true, Doc: doc,
		Schema: `{"type": "object", "minProperties": 1, "additionalProperties": {"type": ["integer", "string", "object"], "additionalProperties": false, "properties": {
			"register": {"type": ["integer", "string"]}, "address": {"type": ["integer", "string"]}, "kind": {"enum": ["` + strings.Join(kinds, `", "`) + `"]},
			"type": {"type": "string"}, "order": {"enum": ["` + strings.Join(orders, `", "`) + `"]}, "bit": {"type": "integer"}, "length": {"type": "integer"},
			"scale": {"type": "number"}, "offset": {"type": "number"}, "min": {"type": "number"}, "max": {"type": "number"}}}}`,
		Parse: func(v topology.Value, s *connector.Settings) {
			var points []point
			for field, v := range v.Entries() {
				points = append(points, parsePoint(field, v, name == "write"))
			}
			if len(points) == 0 || len(points) > maxPoints {
				v.Mismatch(fmt.Sprintf("from 1 to %d points, such as {level: {register: 40001}}", maxPoints))
			} else if name == "write" {
				checkOverlaps(v, points)
			}
			text, _ := json.Marshal(points) // whose numbers are finite
			s.SetOption(name, strings.ReplaceAll(string(text), "$", `\u0024`))
		},
	}
}

func parsePoint(name string, v topology.Value, written bool) point {
	p, w := point{Name: name}, writing{}
	finite := func(v topology.Value) float64 {
		return v.Number("a number", func(n float64) bool { return !math.IsInf(n, 0) && !math.IsNaN(n) })
	}
	if !v.IsMapping() {
		w.register = v.Written()
	} else {
		v.Mapping(map[string]func(topology.Value){
			"register": func(v topology.Value) { w.register = v.Written() },
			"address":  func(v topology.Value) { w.address = v.Written() },
			"kind":     func(v topology.Value) { p.Kind = v.OneOf(kinds...) },
			"type":     func(v topology.Value) { p.Type = v.Text() },
			"order":    func(v topology.Value) { p.Order = v.OneOf(orders...) },
			"length":   func(v topology.Value) { p.Length = v.Count(maxWritten) },
			"bit": func(v topology.Value) {
				p.Bit = new(int(v.Number("a whole number from 0 to 63", func(n float64) bool { return n == math.Trunc(n) && 0 <= n && n < 64 })))
			},
			"scale": func(v topology.Value) {
				p.Scale = v.Number("a number other than 0", func(n float64) bool { return n != 0 && !math.IsInf(n, 0) && !math.IsNaN(n) })
			},
			"offset": func(v topology.Value) { p.Offset = finite(v) },
			"min":    func(v topology.Value) { p.Min = new(finite(v)) },
			"max":    func(v topology.Value) { p.Max = new(finite(v)) },
		})
	}
	if err := p.settle(w, written); err != nil {
		v.Report(err)
	}
	return p
}

func checkOverlaps(v topology.Value, points []point) {
	points = slices.SortedFunc(slices.Values(points), compare)
	for i := 1; i < len(points); i++ {
		if a, b := points[i-1], points[i]; a.Kind != "" && a.Kind == b.Kind && b.Address < a.end() {
			v.Report(fmt.Errorf("%s and %s would both write to the address %d", a.Name, b.Name, b.Address))
		}
	}
}

// pointsOf returns those that a key has stored.
func pointsOf(env connector.Env, key string) (points []point, _ error) {
	if json.Unmarshal([]byte(env.Option(key)), &points) != nil || slices.ContainsFunc(points, func(p point) bool { return p.check(key == "write") != nil }) {
		return nil, errors.New("its points are damaged; deploy it again")
	}
	for i := range points {
		points[i].Order = cmp.Or(points[i].Order, env.Option("order"))
	}
	return points, nil
}
