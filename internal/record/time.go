package record

import (
	"math"
	"strconv"
	"strings"
)

// LatePort is the side output of the records that came too late.
const LatePort = "late"

// Dawn is the watermark of a lane that has had none.
const Dawn = math.MinInt64

const behindField = `"watermark":`

// FallBehind notes in r's Meta that it came after a watermark had passed its
// time. That is decided once, at its origin, so that whether it is too late for
// a window never depends on how fast it travelled.
func (r *Record) FallBehind(watermark int64) {
	r.CatchUp()
	rest := strings.TrimPrefix(r.Meta, "{")
	if len(rest) > 1 {
		rest = "," + rest
	} else {
		rest = "}"
	}
	r.Meta = "{" + behindField + strconv.FormatInt(watermark, 10) + rest
}

// Behind returns the watermark that r came after, or Dawn if it was on time.
func (r *Record) Behind() int64 {
	text, _ := r.cutBehind()
	if text == "" {
		return Dawn
	}
	watermark, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return Dawn
	}
	return watermark
}

// CatchUp undoes FallBehind, for a record that is given another time.
func (r *Record) CatchUp() {
	if text, rest := r.cutBehind(); text != "" {
		r.Meta = "{" + strings.TrimPrefix(rest, ",")
	}
}

func (r *Record) cutBehind() (watermark, rest string) {
	text, ok := strings.CutPrefix(r.Meta, "{"+behindField)
	if end := strings.IndexAny(text, ",}"); ok && end > 0 {
		return text[:end], text[end:]
	}
	return "", ""
}
