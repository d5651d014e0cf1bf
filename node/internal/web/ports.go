package web

// The web ports of the last run, which are used again so that links last.

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/wlsp2p/wlsp2p/internal/durable"
)

const portsFile = "ports.json"

type ports struct {
	Version int    `json:"version"`
	HTTP    uint16 `json:"http,omitempty"`
	HTTPS   uint16 `json:"https,omitempty"`
	Local   uint16 `json:"local,omitempty"`
}

// readPorts makes do without a file that is missing or damaged: any port works.
func readPorts(dir string) (p ports) {
	if data, err := os.ReadFile(filepath.Join(dir, portsFile)); err != nil || json.Unmarshal(data, &p) != nil {
		return ports{}
	}
	return p
}

func (p ports) write(dir string) error {
	if p.Version = 1; p == readPorts(dir) {
		return nil
	}
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(dir, portsFile), data)
}
