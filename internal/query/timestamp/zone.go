package timestamp

import (
	"fmt"
	"time"
	_ "time/tzdata" // every peer must read a zone alike, and Windows has none
)

// Zone returns the zone of an IANA name, such as Europe/Zurich. The empty name is UTC.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("%q is not a time zone; write one like Europe/Zurich or UTC", name)
	}
	return zone, nil
}
