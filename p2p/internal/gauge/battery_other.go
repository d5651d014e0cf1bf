//go:build !linux && !darwin && !windows

package gauge

// systemBattery knows of no battery on this system; a battery file can supply one.
func systemBattery() (percent *float64, charging bool) { return nil, false }
