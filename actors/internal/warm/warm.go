// Package warm runs functions on goroutines that have run others.
//
// A mailbox or a task would start a goroutine for nearly every message, and a new one's stack has
// to be copied two or three times before a step function fits in it. That takes longer than most steps.
package warm

import "time"

// linger is how long a goroutine waits for another function.
const linger = time.Second

var handOver = make(chan func())

// Go runs f as the go statement would: at once, and beside any number of others.
func Go(f func()) {
	select {
	case handOver <- f:
	default:
		go serve(f)
	}
}

func serve(f func()) {
	for idle := time.NewTimer(linger); ; {
		f()
		idle.Reset(linger)
		select {
		case f = <-handOver:
		case <-idle.C:
			return
		}
	}
}

// Dispatcher is an actor.Dispatcher that uses Go.
type Dispatcher struct{}

// Schedule runs f.
func (Dispatcher) Schedule(f func()) { Go(f) }

// Throughput is the messages that an actor takes before it yields, as by default.
func (Dispatcher) Throughput() int { return 300 }
