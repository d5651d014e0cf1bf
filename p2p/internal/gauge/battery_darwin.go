package gauge

import (
	"bytes"
	"context"
	"os/exec"
	"regexp"
	"strconv"
	"time"
)

var pmsetCharge = regexp.MustCompile(`InternalBattery.*?(\d+)%`)

// systemBattery asks pmset, since IOKit would need cgo.
func systemBattery() (percent *float64, charging bool) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	out, _ := exec.CommandContext(ctx, "/usr/bin/pmset", "-g", "batt").Output()
	match := pmsetCharge.FindSubmatch(out)
	if match == nil {
		return nil, false
	}
	charge, _ := strconv.ParseFloat(string(match[1]), 64)
	return &charge, bytes.Contains(out, []byte("AC Power"))
}
