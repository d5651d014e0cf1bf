package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// check compares the files with the outputs of running the job in one loop.
func (j *job) check(files map[string]*file) error {
	if j.servers != nil {
		return j.servers.check(j)
	}
	if j.windows {
		return j.checkWindows(files)
	}
	outputs := map[string][]item{}
	first := map[string]item{} // by source and id: as one sink has it
	for _, n := range j.nodes {
		var inputs []item
		for _, from := range n.from {
			inputs = append(inputs, outputs[from]...)
		}
		var err error
		switch n.kind {
		case fileSource, scriptSource:
			for id := range j.records {
				outputs[n.name] = append(outputs[n.name], newItem(n.name, id))
			}
		case sink:
			if err = j.checkSink(files[n.name], inputs, first); err == nil && j.views {
				n.name += "#view"
				err = j.checkSink(files[n.name], inputs, first)
			}
		case audit:
			err = j.checkAudit(files[n.name], len(inputs))
		default:
			for _, it := range inputs {
				outputs[n.name] = append(outputs[n.name], script{Kind: n.kind}.apply(n.name, it, func(int) int { return 0 })...)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", n.name, err)
		}
	}
	return nil
}

func (j *job) checkSink(f *file, want []item, first map[string]item) error {
	times := map[string]int{}
	for _, it := range want {
		times[it.identity()] = 0
	}
	exact := j.guarantee == topology.ExactlyOnce
	last := map[string]int{} // by stream whose order is promised
	for _, line := range f.lines {
		it := decode[item](line)
		seen, wanted := times[it.identity()]
		times[it.identity()]++
		switch {
		case !wanted:
			return fmt.Errorf("it has %s, which no run could give", line)
		case !exact:
			continue
		case seen > 0:
			return fmt.Errorf("%w: %s", errDoubled, line)
		case j.picky != "" && it.dubious():
			continue
		}

		source, _, _ := strings.Cut(it.Path, " ")
		for _, stream := range j.streams(source, it) {
			if it.ID < last[stream] {
				return fmt.Errorf("it has %s after record %d", line, last[stream])
			}
			last[stream] = it.ID
		}

		origin := fmt.Sprint(source, " ", it.ID)
		other, known := first[origin]
		if known && other.Nonce != it.Nonce {
			return fmt.Errorf("%w: it has %s, and another has %+v", errTwoValues, line, other)
		}
		// After a failure the old version cannot be brought level.
		if j.buggy == "" && other.Version != 0 && it.Version != 0 && other.Version != it.Version {
			return fmt.Errorf("%w: it has %s, and another has %+v", errTwoVersions, line, other)
		}
		if other.Version == 0 {
			first[origin] = it
		}
	}
	for _, identity := range slices.Sorted(maps.Keys(times)) {
		if times[identity] == 0 {
			return fmt.Errorf("%w: %s", errLost, identity)
		}
	}
	return nil
}

// streams names the orders that an item is promised its place in: that of its
// source if it met no keyed operator, and that of its key if it met one.
func (j *job) streams(source string, it item) (streams []string) {
	if it.Lane == "" && !j.barriers {
		streams = append(streams, source) // even through a diamond
	}
	if strings.Count(it.Lane, " ") <= 1 {
		streams = append(streams, it.Path+" /"+it.Lane)
	}
	return streams
}

// checkAudit checks that each key's state went one step at a time, to one end.
func (j *job) checkAudit(f *file, records int) error {
	if j.guarantee != topology.ExactlyOnce {
		return nil
	}
	last := map[string]tally{}
	for _, line := range f.lines {
		t := decode[tally](line)
		was := last[t.Key]
		steps := t.Seen - was.Seen + t.Timers - was.Timers
		if t.Final {
			steps++
			records -= t.Seen
		}
		if was.Final || steps != 1 || t.Seen < was.Seen || t.Timers < was.Timers {
			return fmt.Errorf("a key's state went from %+v to %+v", was, t)
		}
		last[t.Key] = t
	}
	if records != 0 {
		return fmt.Errorf("the final counts are short by %d", records)
	}
	return nil
}
