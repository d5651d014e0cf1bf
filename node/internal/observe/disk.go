package observe

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p"
)

const diskEvery = 15 * time.Second

// A disk is nearly full with less than a tenth of it free, unless that is still so many bytes.
const plentyFree = 5 << 30

// A Disk is the one that holds a daemon's folder.
type Disk struct {
	Dir    string
	warned bool
}

// room returns the bytes that are free, and the size. Both are 0 if that cannot be found out.
func (d *Disk) room() (free, size uint64) {
	usage, err := disk.Usage(d.Dir)
	if err != nil {
		return 0, 0
	}
	return usage.Free, usage.Total
}

// fills reports whether the disk has become nearly full. It does so again only after it has had twice that room.
func (d *Disk) fills(free, size uint64) bool {
	low := min(size/10, plentyFree)
	news := free < low && !d.warned
	d.warned = news || d.warned && free < 2*low
	return news
}

// Watch tells the mesh when the disk is nearly full, until stop is called.
func (d *Disk) Watch(mesh *p2p.Mesh) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for ticks := time.Tick(diskEvery); ; {
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
			if free, size := d.room(); d.fills(free, size) {
				name := mesh.Self().Name
				text := fmt.Sprintf("the disk of %s is nearly full: %s of %s are free", name, humanize.IBytes(free), humanize.IBytes(size))
				d.warned = mesh.Publish(ctx, &wire.Event{TimeMs: time.Now().UnixMilli(), Kind: "disk", Peer: name, Text: text}) == nil
			}
		}
	})
	return func() { cancel(); watcher.Wait() }
}

// Gauges returns the disk's figures, for /metrics.
func (d *Disk) Gauges() []prometheus.Collector {
	gauge := func(name, help string, pick func(free, size uint64) uint64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Namespace: "wlsp2p", Name: name, Help: help}, func() float64 { return float64(pick(d.room())) })
	}
	return []prometheus.Collector{
		gauge("disk_free_bytes", "Room on the disk that holds this daemon's folder.", func(free, _ uint64) uint64 { return free }),
		gauge("disk_size_bytes", "Size of the disk that holds this daemon's folder.", func(_, size uint64) uint64 { return size }),
	}
}
