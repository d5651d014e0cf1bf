package kafka

import (
	"container/heap"
	"fmt"
	"iter"

	"github.com/twmb/franz-go/pkg/kgo"
)

// mergeBytes is how much the partitions may have waiting together, before those with more than their part are paused.
const mergeBytes = 32 << 20

// A partition holds the messages that have been fetched, until it is their turn.
type partition struct {
	*position // of the first that waits
	topic     string
	number    int32

	waiting      []*kgo.Record
	bytes        int
	fetched, end int64 // offsets: of the next to come, and of the first that is not there yet
	paused       bool
}

func (p *partition) String() string {
	return fmt.Sprintf("partition %d of the topic %s", p.number, p.topic)
}

// behind reports whether the partition's next message exists, and has yet to be fetched.
func (p *partition) behind() bool { return len(p.waiting) == 0 && p.fetched < p.end }

func (p *partition) add(fetch kgo.FetchPartition) {
	for _, m := range fetch.Records {
		p.bytes, p.fetched = p.bytes+weigh(m), m.Offset+1
	}
	if len(p.waiting) == 0 {
		p.waiting = fetch.Records
	} else {
		p.waiting = append(p.waiting, fetch.Records...)
	}
	p.end = fetch.LastStableOffset
}

func weigh(m *kgo.Record) int { return len(m.Key) + len(m.Value) + 200*(1+len(m.Headers)) }

// merge yields the waiting messages by their timestamps, and stops at a partition that is behind.
//
// A backlog is fetched a megabyte of one partition at a time. In that order, windows would close
// on the first partition's times, and find the records of the others late.
func merge(partitions []*partition) iter.Seq2[*partition, *kgo.Record] {
	return func(yield func(*partition, *kgo.Record) bool) {
		var ready byTime
		for _, p := range partitions {
			if p.behind() {
				return
			} else if len(p.waiting) > 0 {
				ready = append(ready, p)
			}
		}
		for heap.Init(&ready); len(ready) > 0; {
			p := ready[0]
			m := p.waiting[0]
			p.waiting[0], p.waiting, p.bytes = nil, p.waiting[1:], p.bytes-weigh(m)
			if !yield(p, m) || p.behind() {
				return
			}
			if len(p.waiting) == 0 {
				heap.Pop(&ready)
			} else {
				heap.Fix(&ready, 0)
			}
		}
	}
}

// byTime is a heap of partitions, by their first waiting messages.
type byTime []*partition

func (h byTime) Len() int { return len(h) }
func (h byTime) Less(i, j int) bool {
	return h[i].waiting[0].Timestamp.Before(h[j].waiting[0].Timestamp)
}
func (h byTime) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byTime) Push(p any)   { *h = append(*h, p.(*partition)) }

func (h *byTime) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
