package wire

import "github.com/wlsp2p/wlsp2p/internal/record"

// At returns w's time, or record.Dawn if that is not known. It may be nil.
func (w *Watermark) At() int64 {
	if !w.GetKnown() {
		return record.Dawn
	}
	return w.Time
}

// Reading returns the watermark of c, which may be nil.
func (c *Clock) Reading() *Watermark {
	return &Watermark{Known: c.GetRunning(), Time: c.GetWatermark()}
}
