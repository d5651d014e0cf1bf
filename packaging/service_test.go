package packaging_test

import (
	"os"
	"regexp"
	"testing"
)

// A Go panic exits with 2, which is also the status of wrong usage.
func TestTheServiceRestartsAfterAPanic(t *testing.T) {
	unit, err := os.ReadFile("wlsp2p.service")
	if err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`(?m)^Restart=on-failure$`).Match(unit) {
		t.Error("it does not restart after a failure")
	}
	if excused := regexp.MustCompile(`(?m)^(RestartPrevent|Success)ExitStatus=.*\b2\b`).Find(unit); excused != nil {
		t.Errorf("it says %s", excused)
	}
}
