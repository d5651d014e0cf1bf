package sql

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A calendar converts the times in records for a server's columns.
type calendar struct {
	zone  *time.Location // the topology's
	times *timestamp.Parser
}

func newCalendar(zone *time.Location) calendar { return calendar{zone, timestamp.Default(zone)} }

// zoneless is how both servers read a date and a time of day.
const zoneless = "2006-01-02 15:04:05.999999"

// time reads a time as a query would, and writes it in a zone. The server would take
// one without a zone to be in its own, and ignore the zone of one for a plain timestamp.
func (c calendar) time(text string, zone *time.Location, layout string) (string, error) {
	if text == "infinity" || text == "-infinity" { // of PostgreSQL
		return text, nil
	}
	ms, err := c.times.Text(text, timestamp.Unknown, timestamp.Unknown)
	if err != nil {
		return "", fmt.Errorf("%q is not plainly a time; write it in ISO 8601, as TIMESTAMP does in a query", record.Excerpt([]byte(text)))
	}
	return time.UnixMicro(ms*1000 + microseconds(text, ms)).In(zone).Format(layout), nil
}

var subMillisecond = regexp.MustCompile(`:\d\d[.,]\d{3}(\d{1,3})`)

// microseconds returns what the text of a time has beyond the millisecond that it was read as.
func microseconds(text string, ms int64) int64 {
	var beyond string
	if match := subMillisecond.FindStringSubmatch(text); match != nil {
		beyond = match[1]
	} else if rest, ok := strings.CutPrefix(strings.Replace(text, ".", "", 1), strconv.FormatInt(ms, 10)); ok && ms > 0 {
		beyond = rest // of an epoch number in any unit
	}
	n, _ := strconv.ParseUint((beyond + "000")[:3], 10, 16) // zero if they are not digits
	return int64(n)
}
