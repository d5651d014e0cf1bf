package instance

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	jobTime  = 50 * time.Millisecond // what a job should take, so that commits and timers keep coming
	firstJob = 16                    // calls, until the script's speed is known
	maxJob   = 4096

	stateInJobTime = 128 << 10 // bytes of state for which a job may take another jobTime
	stateForCall   = 128       // bytes of one key's state for which it may have another call, past maxJob
)

// A keyed role runs one job at a time, and applies each whole or not at all. So
// all its partitions always stand between two offsets.
type keyed struct {
	*holder
	plainRole
	fetching
	wanter
	eventTimers
	keyer     *record.Keyer
	limit     int // calls in the next job
	lastKeys  int // in the last job of records
	lastState int // bytes of each key's state, in the mean of the last job
	job       *job
	spare     []work.Call
	timersRan bool     // last, so that timers and records take turns
	finishing []string // the keys that finish has yet to see
	totalled  bool     // the total of no records has been asked for
	windowed  bool     // its timers are in event time
	keepsLate bool
	watermark *wire.Watermark

	lastMarker *wire.Marker
}

type job struct {
	work.Job
	runs    []lane.Run
	ends    []int         // by run: the number of calls up to its end
	units   []int         // by key
	bytes   int           // of the keys and their states
	failure string        // of the call that comes after these
	failed  []byte        // its record
	ahead   time.Duration // of the wall clock, when it started
}

func newKeyed(h *holder) *keyed {
	return &keyed{
		holder: h, wanter: newWanter(h), keyer: record.NewKeyer(h.stage.Op.KeyPath()), limit: firstJob,
		windowed: h.stage.EventTimers(), keepsLate: h.stage.KeepsLate(), eventTimers: newEventTimers(h),
	}
}

// free reports whether a job may start.
func (k *keyed) free() bool {
	return k.job == nil && k.loading.body == nil && k.failure == "" && !k.blocked() && k.keys.dirtyBytes < k.Limits.Outbox
}

func (k *keyed) proceed() {
	k.work()
	k.fetched = k.fetched && !k.free()
	k.shrink()
	if at, set := k.keys.next(); k.windowed && set && at > k.watermark.At() && !k.still() && !k.inbox.Ended() && k.failure == "" {
		k.want(k.holder, at)
	} else {
		k.wantedAt = time.Time{}
	}
}

// work starts a job or asks for keys, if there is cause.
func (k *keyed) work() {
	for k.free() {
		k.shrink()
		due, cold := k.due()
		k.timersRan = len(due) > 0
		switch {
		case len(due) > 0:
			k.start(k.keyJob(work.OnTimer, due))
		case cold:
			k.fetch(&wire.Load{Part: wire.Load_PART_TIMERS, Cursor: k.keys.cold})
		case k.runs != nil || k.inbox.Pending():
			k.takeRecords()
		case !k.inbox.Ended() || k.still():
			return
		case k.mustSweep():
			if k.keys.evict(0); k.keys.live > 0 {
				return // until their commit is confirmed
			}
		case k.keys.live > 0:
			if len(k.finishing) == 0 {
				k.finishing = k.keys.sorted()
			}
			k.start(k.keyJob(work.OnFinish, k.finishing[:min(k.limit, len(k.finishing))]))
		case k.keys.partial && !k.swept:
			k.keys.evict(0)
			k.fetch(&wire.Load{Part: wire.Load_PART_KEYS, Cursor: k.sweep})
		case k.owesTotal():
			k.totalled, k.finishing = true, []string{k.stage.Step().TotalKey()}
			k.start(k.keyJob(work.OnFinish, k.finishing))
		default:
			k.end()
			return
		}
	}
}

// mustSweep reports whether keys in memory would be finished before lesser ones that only
// the ledger has. A query sorts by the order of its keys.
func (k *keyed) mustSweep() bool {
	s := k.stage.Step()
	return s != nil && s.Over != nil && k.keys.partial && k.keys.live > 0 && len(k.sweep) == 0 && !k.swept
}

// owesTotal reports whether a step has a result to give though no record came.
// The counts are committed with that result, so a successor does not repeat it.
func (k *keyed) owesTotal() bool {
	s := k.stage.Step()
	if s == nil || s.TotalKey() == "" || k.totalled {
		return false
	}
	n := k.unitOf(s.TotalKey())
	return n >= 0 && !k.units[n].Ended && k.units[n].Counts.GetIn() == 0 && k.units[n].Counts.GetOut() == 0
}

// due returns keys whose timers should run now, or else whether the ledger may have some. A
// watermark goes on only behind the output of the timers that it has set off.
func (k *keyed) due() (keys []string, cold bool) {
	if k.windowed || k.stage.Timed {
		k.watermark = k.follow()
	}
	by := func(time int64) ([]string, bool) { return k.keys.due(time, k.limit), k.keys.coldBy(time) }
	switch {
	case k.still():
		return nil, false
	case k.inbox.Ended() && k.windowed && (k.scripted || k.stage.Step().DropsLate()):
		// A key may have more windows than one result holds, and only a timer can come again.
		k.latest = max(k.latest, k.follow().At())
		k.watermark = &wire.Watermark{Known: true, Time: math.MaxInt64}
		return by(math.MaxInt64)
	case k.inbox.Ended():
		return nil, false
	case k.windowed:
		if keys, cold = by(k.watermark.At()); len(keys) > 0 || cold {
			return keys, cold
		}
	case k.runs == nil && (!k.timersRan || !k.inbox.Pending()):
		keys, cold = by(k.wall.now().UnixMilli())
	}
	k.announce(k.watermark)
	return keys, cold
}

// add gives j a key, and returns its index.
func (k *keyed) add(j *job, key string) int {
	state := k.keys.get(key)
	j.Keys, j.units, j.bytes = append(j.Keys, state), append(j.units, k.unitOf(key)), j.bytes+size(state)
	return len(j.Keys) - 1
}

// full reports whether j carries as much state as a worker should get at once.
// A step has no worker, and would read all its large keys again for each few records.
func (k *keyed) full(j *job) bool {
	if k.stage.Step() != nil && j.Hook == work.OnRecord {
		return j.bytes >= 5*k.Limits.Outbox
	}
	return j.bytes >= k.Limits.Outbox
}

// recordJob returns the job for runs, or for as many of their offsets as fit.
func (k *keyed) recordJob(runs []lane.Run) *job {
	j := &job{}
	j.Calls, k.spare = k.spare, nil
	index := make(map[string]int, k.lastKeys)
	for _, run := range runs {
		if k.full(j) {
			break
		}
		// After partitions are merged, some have already seen part of a run.
		seen := make([]uint64, len(k.units))
		for n, u := range k.units {
			if at := u.Inputs[run.Lane]; at.Compare(run.To) >= 0 {
				seen[n] = run.To.Offset
			} else if at.GetEpoch() == run.To.Epoch {
				seen[n] = at.GetOffset()
			}
		}
		j.Calls = slices.Grow(j.Calls, len(run.Records))
		for i := range run.Records {
			call := &run.Records[i]
			text := k.keyer.Key(call.Data)
			n, known := index[string(text)]
			if k.full(j) && !known && call.Offset > run.Records[i-1].Offset {
				run, _ = run.Before(call.Offset)
				break
			}
			if k.full(j) && !known && k.combined(call) {
				k.inbox.Refuse(run.Lane)
				return &job{}
			}
			if !known {
				key := string(text)
				n = k.add(j, key)
				index[key] = n
			}
			if unit := j.units[n]; unit >= 0 && call.Offset >= seen[unit] {
				if call.Key = n; k.windowed && !k.scripted {
					k.holdToClock(call, k.units[unit])
				}
				j.Calls = append(j.Calls, *call)
			}
		}
		j.runs, j.ends = append(j.runs, run), append(j.ends, len(j.Calls))
	}
	k.lastKeys = len(j.Keys)
	return j
}

// holdToClock marks a call that is behind its own unit's watermark. After a merge that
// may be ahead of the job's, and the unit's windows that have closed must not open again.
func (k *keyed) holdToClock(call *work.Call, u *wire.Unit) {
	if own := ownWatermark(u); own > max(k.watermark.At(), call.Time) && own > call.Behind() {
		call.FallBehind(own)
	}
}

// keyJob returns the job for keys, or for as many of them as fit.
func (k *keyed) keyJob(hook work.Hook, keys []string) *job {
	j := &job{Job: work.Job{Hook: hook}}
	for _, key := range keys {
		if k.full(j) {
			break
		}
		call := work.Call{Record: record.Record{Time: k.wall.now().UnixMilli()}, Key: k.add(j, key)}
		if k.scripted && hook == work.OnTimer {
			call.Time = j.Keys[call.Key].Timer
		}
		j.Calls = append(j.Calls, call)
	}
	return j
}

func (k *keyed) start(j *job) {
	k.fetched = false
	if len(j.Calls) == 0 {
		k.apply(j, work.Result{})
		return
	}
	if k.job, j.ahead = j, k.wall.ahead; k.stage.Step() != nil {
		j.Now, j.Watermark, j.Editions = k.wall.now().UnixMilli(), k.watermark.At(), k.inbox.Editions()
	}
	k.do(Run{Job: j.Job})
}

func (k *keyed) step(_ wire.Address, msg any) {
	switch m := msg.(type) {
	case *wire.Page:
		k.takeKeys(m)
	case Ran:
		k.ran(m)
	}
}

func (k *keyed) ran(ran Ran) {
	j, result := k.job, ran.Result
	k.job = nil
	if result.Done < len(j.Calls) {
		k.retry(j, result)
		return
	}
	// A job reads and writes its keys' states once, and fewer calls would only do that more often.
	k.lastState = j.bytes / len(j.Keys)
	calls, allowed, bytes := len(j.Calls), jobTime*time.Duration(1+j.bytes/stateInJobTime), resultSize(result)-j.bytes
	fits := min(int64(time.Duration(calls)*allowed/max(ran.Took, 1)), int64(calls)*int64(k.Limits.Outbox)/int64(max(bytes, 1)), int64(max(maxJob, k.lastState/stateForCall)))
	k.limit = max(1, min(int(fits), max(k.limit, 4*calls)))
	if !k.convertTimers(j, result.Keys) {
		return
	}
	k.log(result.Logs)
	k.apply(j, result)
	k.spare = emptied(j.Calls)
}

func resultSize(r work.Result) (bytes int) {
	for _, o := range r.Outputs {
		bytes += record.Record{Data: o.Data}.Size()
	}
	for _, k := range r.Keys {
		bytes += size(k)
	}
	return bytes
}

// retry runs again the start of a job that was cut short. If that was by a
// failure, the instance fails once the start is applied, so that a fixed script
// resumes at the failing record.
func (k *keyed) retry(j *job, result work.Result) {
	if k.refuseCombined(j.runs, anyCall) {
		return
	}
	stop := result.Done
	if result.Failure == "" {
		stop = max(stop, min(1, len(j.Calls)-1))
		k.limit = max(1, stop)
	}
	prefix := k.prefix(j, stop)
	switch {
	case result.Failure == "" && len(prefix.Calls) == 0:
		k.fail(tooMuch(k.stage.Name, j.Calls[0].Record))
		return
	case len(prefix.Calls) == 0:
		k.log(result.Logs)
	}
	prefix.failure, prefix.failed = result.Failure, j.Calls[result.Done].Data
	k.start(prefix)
}

// prefix returns the job for the whole offsets, or the keys, before a call of j.
func (k *keyed) prefix(j *job, call int) *job {
	if j.Hook != work.OnRecord {
		keys := make([]string, call)
		for n := range keys {
			keys[n] = j.Keys[n].Key
		}
		return k.keyJob(j.Hook, keys)
	}
	n := slices.IndexFunc(j.ends, func(end int) bool { return call < end })
	return k.recordJob(lane.RunsBefore(j.runs, n, j.Calls[call].Offset))
}

func (k *keyed) apply(j *job, result work.Result) {
	if j.Hook == work.OnFinish {
		// A finished key is forgotten in the commit that holds its output, so
		// a successor finishes exactly the rest.
		for n, key := range j.Keys {
			result.Keys[n] = work.KeyState{Key: key.Key}
		}
		k.finishing = k.finishing[len(j.Keys):]
	}
	if k.overflows(j, result.Keys) {
		return
	}
	for n, key := range result.Keys {
		key.Key = j.Keys[n].Key
		k.keys.change(key)
	}
	if j.Hook == work.OnRecord {
		for n := range j.Calls {
			k.units[j.units[j.Calls[n].Key]].Counts.In += k.rows(&j.Calls[n])
		}
	}
	if k.windowed && j.Hook != work.OnRecord { // windows read best in order of time
		slices.SortStableFunc(result.Outputs, func(a, b work.Output) int { return cmp.Compare(a.Time, b.Time) })
	}
	outputs := make([]record.Record, len(result.Outputs))
	for n, o := range result.Outputs {
		call := j.Calls[o.Call]
		unit := j.units[call.Key]
		outputs[n] = record.Record{Data: o.Data, Port: o.Port, Time: cmp.Or(o.Time, call.Time), Meta: call.Meta}
		if k.keepsLate {
			outputs[n].Meta, _ = cutOriginal(call.Meta)
		}
		if k.windowed && !k.scripted && o.Port == record.LatePort {
			if k.units[unit].Counts.Late++; k.keepsLate {
				k.setAside(k.lateRecord(call, j.Watermark))
			}
		} else {
			count(k.units[unit].Counts, outputs[n])
		}
		if o.Port == record.ErrorsPort && k.stage.Op.KeepErrors {
			k.setAside(k.reject(call, record.Cause(o.Data)))
		}
		k.emit(unit, outputs[n])
	}
	k.markOutputs(j, result.Outputs)
	k.show(outputs)
	k.advance(j.runs...)
	if s, counts := k.stage.Step(), k.units[0].Counts; s != nil && s.Reached(counts.In-counts.Errors) {
		k.end()
	}
	k.changed = k.changed || len(j.Calls) > 0
	if j.failure != "" {
		k.failOn(j.failed, j.failure)
	}
}

// overflows fails the instance if a result would take its state past a limit.
func (k *keyed) overflows(j *job, after []work.KeyState) bool {
	var keys, bytes int
	for n, key := range after {
		was, is := size(j.Keys[n]), size(key)
		keys += min(is, 1) - min(was, 1)
		bytes += is - was
	}
	return k.outgrows(keys, bytes)
}

func (k *keyed) busy() bool {
	return k.job != nil || k.loading.body != nil || k.inbox.Pending() && !k.blocked()
}

func (k *keyed) wake() time.Time {
	at, set := k.keys.next()
	if k.windowed {
		return k.repeatAt()
	} else if !set || !k.free() || k.still() || k.inbox.Ended() {
		return time.Time{}
	}
	return k.wall.when(max(at, 1))
}
