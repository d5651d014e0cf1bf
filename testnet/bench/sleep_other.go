//go:build !linux

package main

import "time"

func sleepFinely(d time.Duration) { time.Sleep(d) }
