package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// A cost is what a program took, with all the processes that it started.
type cost struct {
	cpu, wall float64 // seconds
	mb        float64 // the largest sum of the peaks of processes that ran together
}

// costs are those of several rounds.
type costs []cost

func (rounds costs) median() cost {
	var cpu, wall, mb []float64
	for _, c := range rounds {
		cpu, wall, mb = append(cpu, c.cpu), append(wall, c.wall), append(mb, c.mb)
	}
	return cost{median(cpu), median(wall), median(mb)}
}

// perRecord returns the CPU time for each of n records, in microseconds.
func (c cost) perRecord(n int) float64 { return c.cpu * 1e6 / float64(n) }

// command returns a command that runs in the session's folder, and keeps its temporary files there.
func (s *session) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "TMPDIR="+s.dir)
	return cmd
}

// costOf runs a program. The CPU time that the system reports includes the
// children that it has waited for, and `wlsp2p run` waits for each of its workers.
func costOf(cmd *exec.Cmd) (c cost, err error) {
	var log bytes.Buffer
	if cmd.Stderr = &log; cmd.Stdout == nil {
		cmd.Stdout = &log
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return c, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case <-time.After(25 * time.Millisecond):
			c.mb = max(c.mb, proc(cmd.Process.Pid).familyPeak())
		case err := <-done:
			if err != nil {
				return c, fmt.Errorf("%s: %w\n%s", cmd, err, &log)
			}
			c.wall = time.Since(began).Seconds()
			c.cpu = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
			return c, nil
		}
	}
}

// rest waits for d, unless ctx ends first.
func rest(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
