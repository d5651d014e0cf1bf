//go:build !linux

package main

// unmapCode leaves the binary's pages to the system.
func unmapCode() {}
