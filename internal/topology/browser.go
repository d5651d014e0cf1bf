package topology

import (
	"slices"
	"strings"
)

// The settings that are for browsers alone: sensors and views.

var (
	sensorKinds = []string{SensorMotion, SensorGeolocation, SensorCamera}
	viewTypes   = []string{ViewLine, ViewTable, ViewImage}
)

// Sensor reports whether op reads a sensor of a tab.
func (op *Operator) Sensor() bool { return op.Source != nil && op.Source.Type == TypeSensor }

func sensorKeys(op *Operator, c *Connector) setters {
	keys := connectorKeys(&Form{Role: RoleSource}, op, c, "")
	delete(keys, "retry")
	keys["kind"] = func(v value) { c.Kind = v.oneOf(sensorKinds...) }
	return keys
}

func (op *Operator) checkSensor(r *report) {
	if !slices.Contains(sensorKinds, op.Source.Kind) {
		r.at(op, "source", "the sensor has no known `kind:`; write one of %s", strings.Join(sensorKinds, ", "))
	}
	if op.Browser != BrowserOnly {
		r.at(op, "browser", "a sensor is read only in a browser; remove `browser:`")
	}
	op.refuse(r, "a sensor", slices.DeleteFunc(slices.Clone(scriptKeys), func(key string) bool { return key == "browser" })...)
}

func parseView(v value) *View {
	view := &View{}
	if v.isText() {
		v.mismatch("a mapping, such as {type: line, y: temperature}")
	} else {
		v.mapping(viewKeys(view))
	}
	return view
}

func viewKeys(view *View) setters {
	return setters{
		"type": func(v value) { view.Type = v.oneOf(viewTypes...) },
		"x":    func(v value) { view.X = v.text() },
		"y":    func(v value) { view.Y = v.texts() },
		"key":  func(v value) { view.Key = v.text() },
	}
}

func (v *View) check(r *report, op *Operator) {
	switch {
	case !slices.Contains(viewTypes, v.Type):
		r.at(op, "view", "the view has no known `type:`; write one of %s", strings.Join(viewTypes, ", "))
	case v.Type == ViewImage && v.X != "":
		r.at(op, "view.x", "`x:` means nothing to an image; name the field that holds the picture in `y:`")
	case v.Type == ViewImage && len(v.Y) > 1:
		r.at(op, "view.y", "an image view shows one field; keep one in `y:`")
	}
}
