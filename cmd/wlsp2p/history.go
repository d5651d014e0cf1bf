package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) history() *cobra.Command {
	return &cobra.Command{
		Use:   "history NAME [N]",
		Short: "List a topology's versions, or print the text of one",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			number, err := versionIn(args)
			if err != nil {
				return err
			}
			if number > 0 {
				sources, err := d.VersionSources(ctx, args[0], number)
				if err != nil {
					return err
				}
				return o.print(sources, func() { printSources(sources) })
			}
			versions, err := d.Versions(ctx, args[0])
			if err != nil {
				return err
			}
			return o.print(versions, func() { listVersions(versions) })
		}),
	}
}

// versionIn returns the number that follows a topology's name, or 0 if none does.
func versionIn(args []string) (uint64, error) {
	if len(args) < 2 {
		return 0, nil
	}
	number, err := strconv.ParseUint(strings.TrimPrefix(args[1], "v"), 10, 64)
	if err != nil || number == 0 {
		return 0, invalid{fmt.Errorf("%q is not the number of a version; `wlsp2p history %s` lists them", args[1], args[0])}
	}
	return number, nil
}

func listVersions(versions []api.Version) {
	rows := [][]string{{"VERSION", "TIME", "BY"}}
	for _, v := range versions {
		when, notes := "-", []string{}
		if !v.Time.IsZero() {
			when = v.Time.Local().Format(time.DateTime)
		}
		if v.RollbackOf > 0 {
			notes = append(notes, fmt.Sprint("rollback to ", v.RollbackOf))
		}
		if v.Current {
			notes = append(notes, "current")
		}
		rows = append(rows, []string{fmt.Sprint(v.Version), when, v.By, strings.Join(notes, ", ")})
	}
	table(rows)
}

// printSources prints the topology file first. Where there are several files, each has a heading, as `head` gives.
func printSources(s api.Sources) {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Files)), func(name string) bool { return name == s.Main })
	for _, name := range append([]string{s.Main}, others...) {
		if len(others) > 0 {
			fmt.Println(printable("==> " + name + " <=="))
		}
		fmt.Println(printable(strings.TrimSuffix(strings.ReplaceAll(s.Files[name], "\r\n", "\n"), "\n")))
	}
}
