// Command bundlecases lets other engines run the conformance cases. It reads a
// YAML list of cases, and prints it as JSON with a `bundle` beside each `code`.
package main

import (
	"encoding/json"
	"fmt"
	"os"

	"go.yaml.in/yaml/v3"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/build"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	var cases []map[string]any
	if err := yaml.NewDecoder(os.Stdin).Decode(&cases); err != nil {
		return err
	}
	for _, c := range cases {
		code, _ := c["code"].(string)
		out, err := build.Run(build.Input{Path: "op.ts", Code: code, Line: 1})
		if err != nil {
			return fmt.Errorf("case %q: %w", c["name"], err)
		}
		c["bundle"] = string(out.Code)
	}
	return json.NewEncoder(os.Stdout).Encode(cases)
}
