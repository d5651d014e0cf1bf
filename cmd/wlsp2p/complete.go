package main

// Shell completion. A command's usage line says what each argument is, so a new
// command needs nothing here.

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// completeIn is how long a shell is kept waiting for a daemon.
const completeIn = 5 * time.Second

// addCompletion makes root's commands complete their arguments, and some flags.
func (o *options) addCompletion(root *cobra.Command) {
	flags := map[string]cobra.CompletionFunc{
		"role":  cobra.FixedCompletions([]string{"admin", "host", "guest"}, cobra.ShellCompDirectiveNoFileComp),
		"view":  o.completer("NAME/OP"),
		"files": o.completer("FOLDER"),
	}
	_ = root.MarkPersistentFlagDirname("dir") // which exists
	for _, cmd := range root.Commands() {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			names := strings.Fields(cmd.Use)[1:]
			if cmd.Name() == "test" { // which takes any number
				return o.completer("FILE")(cmd, args, typed)
			} else if len(args) >= len(names) {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return o.completer(strings.Trim(names[len(args)], "[]"))(cmd, args, typed)
		}
		for name, complete := range flags {
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails where there is no such flag
		}
	}
}

func (o *options) completer(kind string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		var words []string
		switch kind {
		case "FILE":
			return []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
		case "BACKUP":
			return nil, cobra.ShellCompDirectiveDefault
		case "FOLDER":
			return nil, cobra.ShellCompDirectiveFilterDirs
		case "N|auto":
			words = []string{"auto"}
		case "NAME", "NAME/OP", "PEER":
			if o.chooseDaemon(cmd) == nil {
				words = o.names(cmd.Context(), kind)
			}
		}
		return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) }), cobra.ShellCompDirectiveNoFileComp
	}
}

// names asks the daemon. A prompt is no place for errors, so without one there are none.
func (o *options) names(ctx context.Context, kind string) (names []string) {
	d, err := o.client()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, completeIn)
	defer cancel()
	if kind == "PEER" {
		peers, _ := d.Peers(ctx)
		for _, p := range peers {
			if plainWord.MatchString(p.Name) {
				names = append(names, p.Name)
			} else {
				names = append(names, p.ID)
			}
		}
		return names
	}
	topologies, _ := d.Topologies(ctx)
	for _, t := range topologies {
		if kind == "NAME" {
			names = append(names, t.Name)
			continue
		}
		for _, op := range t.Order {
			names = append(names, t.Name+"/"+op)
		}
	}
	return names
}

// plainWord is what no shell reads anything into. A guest chooses its own name.
var plainWord = regexp.MustCompile(`^\w[\w.-]*$`)
