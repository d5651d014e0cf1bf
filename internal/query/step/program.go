// Running jobs, by the contract of package work.

package step

import (
	"errors"
	"fmt"
	"sync"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

var (
	errState    = errors.New("its stored state was made by another query; discard that with `deploy --reset` and its name, or deploy it with --fresh")
	errOversize = fmt.Errorf("an output is larger than the limit of %d MiB for a record; select less", record.MaxSize>>20)
)

// A Program runs a step.
type Program struct {
	operator   string
	skipErrors bool
	watch      *watch
	bare       bareWatch
	machines   sync.Pool
}

// NewProgram prepares s to run as the named operator.
func NewProgram(s *Step, operator string, skipErrors bool) (*Program, error) {
	m, err := newMachine(s)
	if err != nil {
		return nil, err
	}
	p := &Program{operator: operator, skipErrors: skipErrors, watch: newWatch(s)}
	p.machines.New = func() any {
		m, _ := newMachine(s) // it compiled before
		return m
	}
	p.machines.Put(m)
	return p, nil
}

// Run does a job. It is safe for concurrent use.
func (p *Program) Run(job work.Job) work.Result {
	m := p.machines.Get().(*machine)
	defer p.machines.Put(m)
	m.job, m.row.Now, m.skipErrors = job, job.Now, p.skipErrors
	m.out.start(len(job.Calls))

	var result work.Result
	if m.role != nil && !m.load() {
		result.Failure = fmt.Sprintf("operator %s: %v", p.operator, errState)
		return result
	}
	if m.combine() {
		result.Done = len(job.Calls)
	}
	for ; result.Done < len(job.Calls); result.Done++ {
		if done, failure := p.call(m, result.Done); !done {
			result.Failure = failure
			break
		}
	}
	if m.shuffle != nil && m.shuffle.Seed && result.Done > 0 && len(m.out.outputs) == 0 {
		m.out.call = 0
		m.out.add(seed, "", 0)
	}
	if m.role != nil && result.Done == len(job.Calls) {
		result.Keys = m.save()
	}
	result.Outputs = m.out.finish(len(job.Calls))
	result.Logs = p.watch.see(job.Calls[:result.Done], job.Last && result.Done == len(job.Calls))
	result.Logs = append(result.Logs, p.bare.gather(m)...)
	return result
}

// call does one call, or else leaves no output of it.
func (p *Program) call(m *machine, n int) (done bool, failure string) {
	call := &m.job.Calls[n]
	m.out.begin(n)
	err := m.do(call)
	if err != nil {
		// A timer that is undone would only come again.
		_, isMistake := errors.AsType[mistake](err)
		skip := p.skipErrors && !isMistake && m.job.Hook == work.OnRecord
		if m.out.undo(); isMistake {
			return false, fmt.Sprintf("operator %s: %v", p.operator, err)
		} else if !skip {
			return false, fmt.Sprintf("operator %s: %v; at %s", p.operator, err, record.Excerpt(m.subject(call)))
		}
		if m.changed {
			m.rollBack(n)
		}
		m.out.add(record.Skipped(err.Error(), call.Data), record.ErrorsPort, 0)
	}
	if m.out.full() {
		m.out.undo()
		return false, ""
	}
	return true, ""
}
