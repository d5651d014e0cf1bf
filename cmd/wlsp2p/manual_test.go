package main

import (
	"os"
	"regexp"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestTheManualHasEveryCommandAndFlag(t *testing.T) {
	manual, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	flags := map[string]bool{"--help": true}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		name := cmd.Name()
		if !regexp.MustCompile("`(\\w+ )?" + name + "[ `]").Match(manual) {
			t.Errorf("docs/commands.md lacks the command %s", name)
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if flags["--"+f.Name] = true; !f.Hidden && !regexp.MustCompile("--"+f.Name+"[ =`]").Match(manual) {
				t.Errorf("docs/commands.md lacks --%s of %s", f.Name, name)
			}
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(newRoot())
	for _, flag := range regexp.MustCompile(`--[a-z][a-z-]*`).FindAllString(string(manual), -1) {
		if !flags[flag] {
			t.Errorf("docs/commands.md has %s, which no command takes", flag)
		}
	}
}
