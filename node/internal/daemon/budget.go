package daemon

import (
	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A Budget is the bytes of memory that a daemon and its workers keep to. The shares of the
// parts leave about half of the heap for garbage, so that the collector need not run all the time.
type Budget int64

// MinBudget is the least that a daemon works with.
const MinBudget = 128_000_000

// DefaultBudget is nine tenths of what the process's cgroup allows, or half of the machine's memory if that is less.
func DefaultBudget() Budget {
	most := uint64(1 << 40)
	if uint64(^uint(0)) < most { // the addresses run out first
		most = 3 << 29
	}
	if machine, err := mem.VirtualMemory(); err == nil {
		most = min(most, machine.Total/2)
	}
	if group, err := memlimit.FromCgroup(); err == nil && group > 0 {
		most = min(most, group/10*9)
	}
	return Budget(max(most, MinBudget))
}

// Heap is the soft limit for the daemon's own process.
func (b Budget) Heap() int64 { return int64(b) / 10 * 7 }

// Workers is for the processes that run scripts.
func (b Budget) Workers() int64 { return int64(b) / 5 }

func (b Budget) keys() int  { return b.part(wire.KeysShare, 1<<62) }
func (b Budget) cache() int { return b.part(10, 512<<20) }
func (b Budget) logs() int  { return b.part(32, 256<<20) }
func (b Budget) inbox() int { return b.part(64, 32<<20) }

func (b Budget) part(of, most int64) int { return int(min(int64(b)/of, most, int64(^uint(0)>>2))) }
