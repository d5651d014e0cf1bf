package gauge

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var getSystemPowerStatus = windows.NewLazySystemDLL("kernel32.dll").NewProc("GetSystemPowerStatus")

func systemBattery() (percent *float64, charging bool) {
	const noBattery = 128 // also set when the state is unknown
	var status struct {   // SYSTEM_POWER_STATUS
		line, flags, percent, _ byte
		_, _                    uint32
	}
	ok, _, _ := getSystemPowerStatus.Call(uintptr(unsafe.Pointer(&status)))
	if ok == 0 || status.flags&noBattery != 0 || status.percent > 100 {
		return nil, false
	}
	return new(float64(status.percent)), status.line == 1
}
