package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// release is set by `make dist`.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" && info.Main.Version != "" {
		return info.Main.Version
	}
	return "dev"
}

func (o *options) version() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print this program's version",
		Args:  takes,
		RunE: func(*cobra.Command, []string) error {
			v := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
				Format   int    `json:"topology_format"` // the newest that it reads
			}{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, topology.NewestFormat}
			return o.print(v, func() {
				fmt.Printf("wlsp2p version %s (%s, %s, topology format %d)\n", v.Version, v.Go, v.Platform, v.Format)
			})
		},
	}
}
