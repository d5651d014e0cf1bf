//go:build !linux

package testserver

import "syscall"

func unprivileged() *syscall.SysProcAttr { return nil }

func loopback() string { return "127.0.0.1" }
