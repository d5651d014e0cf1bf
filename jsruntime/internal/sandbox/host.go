package sandbox

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dop251/goja"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

// Install runs libraries of package library, with zone as the local one.
func (s *Sandbox) Install(libraries []string, zone string) error {
	if _, err := timestamp.Zone(zone); err != nil {
		return err
	}
	h := host{s, make(map[string]*time.Location)}
	object := s.VM.ToValue(map[string]any{
		"zone": cmp.Or(zone, "UTC"), "offset": h.offset, "daylight": h.daylight, "collator": collator,
	})
	for _, code := range libraries {
		if _, err := s.runWith("library", code, object); err != nil {
			return fmt.Errorf("setting up the script's globals: %w", err)
		}
	}
	return nil
}

// A host is what the libraries need of goja. browser/src/script/library/host.ts describes it.
type host struct {
	*Sandbox
	zones map[string]*time.Location
}

// local reads the arguments (zone, time).
func (h host) local(call goja.FunctionCall) time.Time {
	name := call.Argument(0).String()
	if h.zones[name] == nil {
		zone, err := timestamp.Zone(name)
		if err != nil {
			h.Throw("%v", err)
		}
		h.zones[name] = zone
	}
	return time.UnixMilli(call.Argument(1).ToInteger()).In(h.zones[name])
}

func (h host) offset(call goja.FunctionCall) goja.Value {
	_, seconds := h.local(call).Zone()
	return h.VM.ToValue(seconds * 1000)
}

func (h host) daylight(call goja.FunctionCall) goja.Value { return h.VM.ToValue(h.local(call).IsDST()) }

func collator(locale, sensitivity string) func(a, b string) int {
	level := map[string]string{"base": "level1", "accent": "level2", "variant": "level3"}[sensitivity]
	return collate.New(language.Make(locale + "-u-ks-" + level)).CompareString
}
