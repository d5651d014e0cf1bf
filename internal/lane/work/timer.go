package work

// MaxEventTime is the furthest from 1970 that a timer may be set, in milliseconds.
const MaxEventTime = 1 << 49

// EventTimer returns the Timer by which a script's Result asks for one in event time.
// Unlike those by the clock, it is negative.
func EventTimer(at int64) int64 { return at - 2*MaxEventTime }

// EventTime reverses EventTimer, and reports whether a Timer was made by it.
func EventTime(timer int64) (at int64, ok bool) { return timer + 2*MaxEventTime, timer < 0 }
