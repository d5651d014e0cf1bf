package topology

import (
	"slices"
	"strings"
)

var sensorKinds = []string{SensorMotion, SensorGeolocation, SensorCamera}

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
