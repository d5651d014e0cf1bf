package gauge

import "path/filepath"

func systemBattery() (percent *float64, charging bool) {
	return sysfsBattery("/sys/class/power_supply")
}

// sysfsBattery returns the mean charge of the batteries that power the machine.
// Those of mice and the like have the scope "Device".
func sysfsBattery(root string) (percent *float64, charging bool) {
	supplies, _ := filepath.Glob(filepath.Join(root, "*"))
	var sum, count float64
	charging = true
	for _, dir := range supplies {
		if readWord(filepath.Join(dir, "type")) != "Battery" || readWord(filepath.Join(dir, "scope")) == "Device" {
			continue
		}
		if capacity, ok := readPercent(filepath.Join(dir, "capacity")); ok {
			sum, count = sum+capacity, count+1
			charging = charging && readWord(filepath.Join(dir, "status")) != "Discharging"
		}
	}
	if count == 0 {
		return nil, false
	}
	return new(sum / count), charging
}
