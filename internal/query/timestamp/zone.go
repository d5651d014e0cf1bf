// Zones, and the way between an instant and what a zone's clocks show.

package timestamp

import (
	"archive/zip"
	_ "embed" // for zoneData
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"
)

// zoneData is the IANA database, which is in the public domain, as Go compiles it.
// time.LoadLocation would prefer the machine's, and peers must read a zone alike.
// To update it, copy lib/time/zoneinfo.zip from a newer Go.
//
//go:embed zoneinfo.zip
var zoneData string

var (
	zoneFiles = sync.OnceValue(func() *zip.Reader {
		files, err := zip.NewReader(strings.NewReader(zoneData), int64(len(zoneData)))
		if err != nil {
			panic(err) // it is built in
		}
		return files
	})
	zones sync.Map // by name: those that have been asked for
)

// Zone returns the zone of an IANA name, such as Europe/Zurich. The empty name is UTC.
func Zone(name string) (*time.Location, error) {
	if name == "" || name == "UTC" {
		return time.UTC, nil
	} else if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	data, err := fs.ReadFile(zoneFiles(), name)
	if err != nil {
		return nil, fmt.Errorf("%q is not a time zone; write one like Europe/Zurich or UTC", name)
	}
	zone, err := time.LoadLocationFromTZData(name, data)
	if err == nil {
		zones.Store(name, zone)
	}
	return zone, err
}

// Wall returns what a zone's clocks show at a time, as the time at which UTC's show the same.
func Wall(zone *time.Location, unixMs int64) int64 { return unixMs + offsetAt(zone, unixMs) }

func offsetAt(zone *time.Location, unixMs int64) int64 {
	if zone == time.UTC {
		return 0
	}
	_, seconds := time.UnixMilli(unixMs).In(zone).Zone()
	return int64(seconds) * 1000
}

// straggle is how far a record may be behind the one before it, and still be taken
// for a straggler and not for a sign that the clocks have gone back.
const straggle = 5 * minute

// Instant reverses Wall, so that a stream whose previous time is given stays in order.
// If the clocks show wall twice it is the first time, unless the stream is past that.
// If they skip it, it is the moment at which they do.
func Instant(zone *time.Location, wall, previous int64) int64 {
	// No offset is as large as a day, and no zone changes twice within two.
	before, after := offsetAt(zone, wall-Day), offsetAt(zone, wall+Day)
	first, second := wall-before, wall-after
	if before == after {
		return first
	}
	isFirst, isSecond := offsetAt(zone, first) == before, offsetAt(zone, second) == after
	switch {
	case isFirst && (!isSecond || previous <= first+straggle):
		return first
	case isSecond:
		return second
	}
	change, _ := time.UnixMilli(first).In(zone).ZoneBounds()
	return change.UnixMilli()
}

// abbreviations holds the offsets, in hours, of the names that have one usual meaning.
// AST, BST, CST, GST, IST and SST are among those that have several.
var abbreviations = map[string]float64{
	"Z": 0, "UT": 0, "UTC": 0, "GMT": 0,
	"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MET": 1, "MEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3,
	"WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3,
	"IDT": 3, "PKT": 5, "WIB": 7, "WITA": 8, "WIT": 9, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9,
	"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
	"NST": -3.5, "NDT": -2.5, "ADT": -3, "BRT": -3, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6,
	"PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10, "HDT": -9,
}

// offsetNamed returns the offset that an abbreviation stands for: what it means in
// zone around that time, or else everywhere.
func offsetNamed(name string, zone *time.Location, wall int64) (ms int64, ok bool) {
	for _, away := range [...]int64{0, -120 * Day, 120 * Day} {
		if own, seconds := time.UnixMilli(wall + away).In(zone).Zone(); own == name {
			return int64(seconds) * 1000, true
		}
	}
	hours, ok := abbreviations[name]
	return int64(hours * hour), ok
}
