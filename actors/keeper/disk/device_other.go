//go:build !linux

package disk

func deviceOf(string) string { return "" }
