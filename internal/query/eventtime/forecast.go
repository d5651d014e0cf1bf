package eventtime

import (
	"math"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// maxBlocks bounds the memory of a Forecast, whatever the file's size.
const maxBlocks = 4096

// A Forecast is what a scan has found of the times in the rest of a file. From it
// follows a watermark that makes no record late, and yet keeps up with a file that is
// sorted, nearly sorted, or sorted but for a few records.
type Forecast struct {
	records  uint64
	shift    uint    // a block has 1<<shift records
	earliest []int64 // by block: of it, and after Seal of all from it on
	high     int64
	disorder int64 // the most that a record is behind the latest before it
}

// NewForecast returns the forecast of no records.
func NewForecast() *Forecast { return &Forecast{high: -maxTime} }

// Add takes the time of the next record.
func (f *Forecast) Add(t int64) {
	f.disorder, f.high = max(f.disorder, f.high-t), max(f.high, t)
	f.note(t)
}

// Skip takes a record that has no time.
func (f *Forecast) Skip() { f.note(math.MaxInt64) }

func (f *Forecast) note(t int64) {
	if f.records>>f.shift == maxBlocks {
		for i := range maxBlocks / 2 {
			f.earliest[i] = min(f.earliest[2*i], f.earliest[2*i+1])
		}
		f.earliest, f.shift = f.earliest[:maxBlocks/2], f.shift+1
	}
	if block := f.records >> f.shift; block == uint64(len(f.earliest)) {
		f.earliest = append(f.earliest, t)
	} else {
		f.earliest[block] = min(f.earliest[block], t)
	}
	f.records++
}

// Seal ends the scan. The same records are then given to Pass, in the same order.
func (f *Forecast) Seal() {
	for i := len(f.earliest) - 2; i >= 0; i-- {
		f.earliest[i] = min(f.earliest[i], f.earliest[i+1])
	}
	f.records, f.high = 0, -maxTime
}

// Pass moves a clock past the next record, whose time is t if it has one.
func (f *Forecast) Pass(c *wire.Clock, t int64, timed bool) {
	if f.records++; !timed {
		return
	}
	if !c.Running {
		start(c, t)
	}
	f.high, c.High = max(f.high, t), max(c.High, t)
	watermark := f.high - f.disorder
	if block := f.records >> f.shift; block < uint64(len(f.earliest)) {
		watermark = max(watermark, min(f.earliest[block], f.high))
	}
	raise(c, watermark)
}
