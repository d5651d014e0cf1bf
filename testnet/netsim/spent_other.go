//go:build !linux && !darwin

package netsim

import "time"

// spent returns the time that f takes.
func spent(f func()) time.Duration {
	began := time.Now()
	f()
	return time.Since(began)
}
