//go:build !unix

package worker

import "io"

func pollable(in io.Reader) io.Reader { return in }
