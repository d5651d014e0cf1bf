package topology

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// A View draws an operator's output in a browser. X, Y and Key name fields.
type View struct {
	Type  string   `json:"type"`
	X     string   `json:"x,omitempty"`
	Y     []string `json:"y,omitempty"`
	Key   string   `json:"key,omitempty"`
	Title string   `json:"title,omitempty"`
	Unit  string   `json:"unit,omitempty"`
	Min   *float64 `json:"min,omitempty"`
	Max   *float64 `json:"max,omitempty"`

	// Keep is how many records the mesh keeps for each key. It is 0 in a description of the
	// first release, whose ledger has no place for them.
	Keep int `json:"keep,omitempty"`
}

// The types of view.
const (
	ViewLine  = "line"
	ViewTable = "table"
	ViewImage = "image"
	ViewGauge = "gauge"
	ViewStat  = "stat"
	ViewBar   = "bar"
	ViewMap   = "map"
)

// maxKeep bounds `keep:`.
const maxKeep = 10_000

// A viewType says what a type of view shows, and which settings it takes beside the common ones.
type viewType struct {
	keys         int
	depth, keyed int // records in all without a `key:`, and for each key with one
	settings     string
}

var (
	viewNames = []string{ViewLine, ViewTable, ViewImage, ViewGauge, ViewStat, ViewBar, ViewMap}
	viewTypes = map[string]viewType{
		ViewLine:  {keys: 12, depth: 600, keyed: 600, settings: "x unit min max keep"},
		ViewTable: {keys: 1000, depth: 50, keyed: 1, settings: "x keep"},
		ViewImage: {keys: 12, depth: 1, keyed: 1},
		ViewGauge: {keys: 200, depth: 1, keyed: 1, settings: "unit min max"},
		ViewStat:  {keys: 200, depth: 1, keyed: 1, settings: "unit"},
		ViewBar:   {keys: 200, depth: 1, keyed: 1, settings: "unit min max"},
		ViewMap:   {keys: 1000, depth: 600, keyed: 1, settings: "x keep"},
	}
)

// Keys returns how many keys v shows. The one that has been quiet longest gives way.
func (v *View) Keys() int { return viewTypes[v.Type].keys }

// Depth returns how many records v shows of each key.
func (v *View) Depth() int { return cmp.Or(v.Keep, v.usualDepth()) }

func (v *View) usualDepth() int {
	if v.Key != "" {
		return viewTypes[v.Type].keyed
	}
	return viewTypes[v.Type].depth
}

func parseView(v value) *View {
	view := &View{}
	if v.isText() {
		v.mismatch("a mapping, such as {type: line, y: temperature}")
	} else {
		v.mapping(viewKeys(view))
	}
	view.Keep = view.Depth()
	return view
}

func viewKeys(view *View) setters {
	bound := func(v value) *float64 {
		return new(v.number("a number", func(n float64) bool { return !math.IsNaN(n) && !math.IsInf(n, 0) }))
	}
	return setters{
		"type":  func(v value) { view.Type = v.oneOf(viewNames...) },
		"x":     func(v value) { view.X = v.text() },
		"y":     func(v value) { view.Y = v.texts() },
		"key":   func(v value) { view.Key = v.text() },
		"title": func(v value) { view.Title = v.text() },
		"unit":  func(v value) { view.Unit = v.text() },
		"min":   func(v value) { view.Min = bound(v) },
		"max":   func(v value) { view.Max = bound(v) },
		"keep":  func(v value) { view.Keep = v.count(maxKeep) },
	}
}

func (v *View) check(r *report, op *Operator) {
	kind, known := viewTypes[v.Type]
	deeper := v.Depth() != v.usualDepth()
	switch {
	case !known:
		r.at(op, "view", "the view has no known `type:`; write one of %s", strings.Join(viewNames, ", "))
		return
	case v.Keep < 0 || v.Keep > maxKeep:
		r.at(op, "view.keep", "`keep:` must be from 1 to %d", maxKeep)
	case v.Type == ViewImage && v.X != "":
		r.at(op, "view.x", "`x:` means nothing to an image; name the field that holds the picture in `y:`")
		return
	case v.Type == ViewImage && len(v.Y) > 1:
		r.at(op, "view.y", "an image view shows one field; keep one in `y:`")
	case v.Type == ViewMap && len(v.Y) > 1:
		r.at(op, "view.y", "a map's `y:` is the one field that holds the latitude; name the longitude in `x:`")
	case v.Type == ViewTable && v.Key != "" && deeper:
		r.at(op, "view.keep", "a table with a `key:` shows the latest row of each; remove `keep:`")
	case v.Min != nil && v.Max != nil && *v.Min >= *v.Max:
		r.at(op, "view.max", "the view's `max:` must be above its `min:`")
	}
	for _, s := range []struct {
		name  string
		given bool
	}{{"x", v.X != ""}, {"unit", v.Unit != ""}, {"min", v.Min != nil}, {"max", v.Max != nil}, {"keep", deeper}} {
		if s.given && !slices.Contains(strings.Fields(kind.settings), s.name) {
			r.at(op, "view."+s.name, "`%s:` means nothing to a view of the type %s; remove it, and name fields in `y:` and `key:`", s.name, v.Type)
		}
	}
}
