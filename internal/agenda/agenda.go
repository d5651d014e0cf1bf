// Package agenda is the event queue of a simulation in virtual time.
package agenda

import (
	"container/heap"
	"time"
)

// An Agenda holds what is yet to happen. Events of one moment keep their order, so that a
// simulation repeats. The zero Agenda is empty.
type Agenda struct {
	events events
	added  int
}

// Add schedules an event.
func (a *Agenda) Add(at time.Time, happen func()) {
	a.added++
	heap.Push(&a.events, event{at.UnixNano(), a.added, happen})
}

// Added returns how many events have ever been scheduled.
func (a *Agenda) Added() int { return a.added }

// Due reports whether an event is scheduled for that time or earlier.
func (a *Agenda) Due(by time.Time) bool {
	return len(a.events) > 0 && a.events[0].at <= by.UnixNano()
}

// Next removes the earliest event, of which there must be one, and returns it.
func (a *Agenda) Next() (at time.Time, happen func()) {
	e := heap.Pop(&a.events).(event)
	return time.Unix(0, e.at), e.happen
}

type event struct {
	at     int64 // Unix nanoseconds
	serial int
	happen func()
}

// events is a heap.
type events []event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)   { *e = append(*e, x.(event)) }

func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].serial < e[j].serial
}

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
