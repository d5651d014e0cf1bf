package lab

// What a run measured, and the figures that follow from it. Times are in seconds
// from the moment when the first tweet was due.

import (
	"maps"
	"math"
	"slices"
	"time"
)

// A Phase is some tweets at a steady rate.
type Phase struct {
	Tweets int `json:"tweets"`
	Rate   int `json:"rate"` // a second; 0 for all at once
}

// A Load is phases, one after another.
type Load []Phase

// Tweets returns how many it has.
func (l Load) Tweets() (n int) {
	for _, p := range l {
		n += p.Tweets
	}
	return n
}

// Due returns when a tweet is due at the source.
func (l Load) Due(tweet int) (at float64) {
	for _, p := range l {
		n := min(tweet, p.Tweets)
		if tweet -= n; p.Rate > 0 {
			at += float64(n) / float64(p.Rate)
		}
	}
	return at
}

// Seconds returns how long it lasts.
func (l Load) Seconds() float64 { return l.Due(l.Tweets()) }

// A Result is a trial whose output was exact.
type Result struct {
	Trial
	Began     time.Time `json:"began"`
	Events    []Note    `json:"events"`    // the peers that were disturbed
	Decisions []Note    `json:"decisions"` // the controller's
	Usage     []Usage   `json:"usage"`
	LatencyMs []int     `json:"latency_ms"` // by tweet, from when it was due until its line was in the sink
}

// A Note is something that happened.
type Note struct {
	At   float64 `json:"at"`
	Text string  `json:"text"`
}

// A Usage is the peers that encrypt and their workers, until the next one.
type Usage struct {
	At      float64        `json:"at"`
	Workers map[string]int `json:"workers"`
}

// Total returns the workers on all peers.
func (u Usage) Total() (workers int) {
	for _, n := range u.Workers {
		workers += n
	}
	return workers
}

func (r *Result) use(at float64, workers map[string]int) {
	if len(r.Usage) == 0 || !maps.Equal(workers, r.Usage[len(r.Usage)-1].Workers) {
		r.Usage = append(r.Usage, Usage{max(at, 0), workers})
	}
}

// Stored returns when a tweet's line was in the sink.
func (r *Result) Stored(tweet int) float64 {
	return r.Load.Due(tweet) + float64(r.LatencyMs[tweet])/1000
}

// End returns when the last tweet was stored.
func (r *Result) End() float64 { return r.Stored(len(r.LatencyMs) - 1) }

// Throughput returns the tweets stored a second, between two times.
func (r *Result) Throughput(from, to float64) float64 {
	n := 0
	for i := range r.LatencyMs {
		if at := r.Stored(i); from <= at && at < to {
			n++
		}
	}
	return float64(n) / (to - from)
}

// Throughputs returns the throughput of each whole window between two times,
// which start so far apart.
func (r *Result) Throughputs(from, to, window, apart float64) (rates []float64) {
	for n := 0.0; from+n*apart+window <= to; n++ {
		rates = append(rates, r.Throughput(from+n*apart, from+n*apart+window))
	}
	return rates
}

// Latencies returns those of the tweets that were due between two times, in milliseconds.
func (r *Result) Latencies(from, to float64) (ms []float64) {
	for i, latency := range r.LatencyMs {
		if at := r.Load.Due(i); from <= at && at < to {
			ms = append(ms, float64(latency))
		}
	}
	return ms
}

// LongestPause returns the longest that the sink stood still, of the pauses that
// overlap a stretch of time.
func (r *Result) LongestPause(from, to float64) (longest float64) {
	for i := 1; i < len(r.LatencyMs); i++ {
		if began, ended := r.Stored(i-1), r.Stored(i); ended > from && began < to {
			longest = max(longest, ended-began)
		}
	}
	return longest
}

// MostWorkers returns every peer that was used, with the most workers that it had.
func (r *Result) MostWorkers() map[string]int {
	most := map[string]int{}
	for _, u := range r.Usage {
		for peer, n := range u.Workers {
			most[peer] = max(most[peer], n)
		}
	}
	return most
}

// MeanUsage returns the peers and the workers in use, averaged over the run.
func (r *Result) MeanUsage() (peers, workers float64) {
	end := r.End()
	for _, u := range slices.Backward(r.Usage) {
		share := max(end-u.At, 0) / r.End()
		peers, workers = peers+share*float64(len(u.Workers)), workers+share*float64(u.Total())
		end = min(end, u.At)
	}
	return peers, workers
}

// Quantile returns the value that a share of some values lie below, or NaN if there are none.
func Quantile(values []float64, share float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	whole, part := math.Modf(share * float64(len(sorted)-1))
	return sorted[int(whole)]*(1-part) + sorted[min(int(whole)+1, len(sorted)-1)]*part
}
